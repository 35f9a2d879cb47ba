cmake_minimum_required(VERSION 3.18)
project(consumer C)

include(../../cmake/Tilewright.cmake)
tilewright_add_kernels(kernels WORKLOAD model.csv LOCK tilewright.lock)

add_executable(main main.c)
target_link_libraries(main PRIVATE kernels)
