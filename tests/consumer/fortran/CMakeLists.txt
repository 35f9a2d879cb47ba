cmake_minimum_required(VERSION 3.18)
project(consumer Fortran)

include(../../../cmake/Tilewright.cmake)
tilewright_add_kernels(kernels WORKLOAD model.csv LOCK tilewright.lock)
tilewright_add_kernels(vision WORKLOAD vision.csv LOCK tilewright.lock PREFIX vision_)

add_executable(main main.f90)
target_link_libraries(main PRIVATE kernels vision)
