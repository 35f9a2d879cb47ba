# tilewright_add_kernels(<name> WORKLOAD <source>... <DATABASE <file> | LOCK <file>>
#                        [TARGETS <target>...] [THREADS <n>] [CACHE <hot|cold>]
#                        [PREFIX <prefix>] [MISSES <file>] [EXACT] [FORTRAN_MODULE <module>])
#
# Adds a static library <name> of tuned kernels. Whatever links it can include "kernels.h",
# and use the Fortran module. Without C or C++, a Fortran project gets a module <name> unasked.
# The kernels are exported again when an input changes, and nothing is ever measured.
# Relative paths start at the current source folder.

include_guard(GLOBAL)
cmake_policy(VERSION 3.18...3.31)

find_program(TILEWRIGHT_EXECUTABLE tilewright REQUIRED
  HINTS "${CMAKE_CURRENT_LIST_DIR}/../target/release" NO_CMAKE_FIND_ROOT_PATH)

function(tilewright_add_kernels name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG
    "EXACT" "DATABASE;LOCK;THREADS;CACHE;PREFIX;MISSES;FORTRAN_MODULE" "WORKLOAD;TARGETS")
  if(ARG_UNPARSED_ARGUMENTS OR ARG_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "tilewright_add_kernels: cannot make sense of "
      "${ARG_UNPARSED_ARGUMENTS} ${ARG_KEYWORDS_MISSING_VALUES}")
  endif()
  if(NOT ARG_WORKLOAD OR (ARG_DATABASE AND ARG_LOCK) OR NOT (ARG_DATABASE OR ARG_LOCK))
    message(FATAL_ERROR "tilewright_add_kernels needs a WORKLOAD, and either DATABASE or LOCK")
  endif()
  if(CMAKE_CROSSCOMPILING AND NOT ARG_TARGETS)
    message(FATAL_ERROR "tilewright_add_kernels needs TARGETS in a cross build")
  endif()
  if(DEFINED ARG_FORTRAN_MODULE AND NOT CMAKE_Fortran_COMPILER_LOADED)
    message(FATAL_ERROR "tilewright_add_kernels: FORTRAN_MODULE needs Fortran among the languages")
  endif()

  set(language CXX)
  if(CMAKE_C_COMPILER_LOADED)
    set(language C)
  elseif(CMAKE_Fortran_COMPILER_LOADED AND NOT CMAKE_CXX_COMPILER_LOADED)
    set(language Fortran)
    if(NOT DEFINED ARG_FORTRAN_MODULE)
      string(MAKE_C_IDENTIFIER "${name}" ARG_FORTRAN_MODULE)
    endif()
  endif()

  get_filename_component(winners "${ARG_DATABASE}${ARG_LOCK}" ABSOLUTE)
  if(NOT EXISTS "${winners}")
    message(FATAL_ERROR "tilewright_add_kernels: there is no ${winners}")
  endif()
  if(ARG_LOCK)
    set(options "--lock=${winners}")
  else()
    set(options "--db=${winners}")
  endif()
  foreach(target IN LISTS ARG_TARGETS)
    list(APPEND options "--target=${target}")
  endforeach()
  foreach(keyword THREADS CACHE PREFIX MISSES)
    if(DEFINED ARG_${keyword})
      string(TOLOWER ${keyword} option)
      list(APPEND options "--${option}=${ARG_${keyword}}")
    endif()
  endforeach()
  if(ARG_EXACT)
    list(APPEND options --exact)
  endif()

  # Shapes and built-in workloads are no files.
  set(inputs "${winners}" "${TILEWRIGHT_EXECUTABLE}")
  foreach(source IN LISTS ARG_WORKLOAD)
    get_filename_component(path "${source}" ABSOLUTE)
    get_source_file_property(is_generated "${path}" GENERATED)
    if(EXISTS "${path}" OR is_generated)
      list(APPEND inputs "${path}")
    endif()
  endforeach()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/tilewright/${name}")
  set(sources "${folder}/kernels.o" "${folder}/kernels.h")
  if(DEFINED ARG_FORTRAN_MODULE)
    list(APPEND options --format=fortran "--module=${ARG_FORTRAN_MODULE}")
    list(APPEND sources "${folder}/kernels.f90")
  endif()
  add_custom_command(
    OUTPUT ${sources} "${folder}/kernels.json"
    COMMAND "${TILEWRIGHT_EXECUTABLE}" export "--out=${folder}" ${options} -- ${ARG_WORKLOAD}
    DEPENDS ${inputs}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Exporting the kernels of ${name}"
    VERBATIM)

  add_library(${name} STATIC ${sources})
  set_source_files_properties("${folder}/kernels.o" PROPERTIES EXTERNAL_OBJECT TRUE)
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE ${language})
  target_include_directories(${name} INTERFACE "${folder}")
  if(DEFINED ARG_FORTRAN_MODULE)
    _tilewright_compile_module(${name} "${folder}")
  endif()
endfunction()

# The module is free-form whatever the project's own sources are, and like the kernels it may go
# into a shared library. Its .mod file goes where the project keeps those, or else beside it.
function(_tilewright_compile_module name folder)
  set_target_properties(${name} PROPERTIES
    Fortran_FORMAT FREE Fortran_PREPROCESS OFF POSITION_INDEPENDENT_CODE ON)
  get_target_property(modules ${name} Fortran_MODULE_DIRECTORY)
  if(modules)
    get_filename_component(modules "${modules}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")
    target_include_directories(${name} INTERFACE "${modules}")
  else()
    set_target_properties(${name} PROPERTIES Fortran_MODULE_DIRECTORY "${folder}")
  endif()
endfunction()
