# tilewright_add_kernels(<name> WORKLOAD <source>... <DATABASE <file> | LOCK <file>>
#                        [TARGETS <target>...] [THREADS <n>] [CACHE <hot|cold>]
#                        [PREFIX <prefix>] [MISSES <file>] [EXACT])
#
# Adds a static library <name> of tuned kernels. Whatever links it can include "kernels.h".
# The kernels are exported again when an input changes, and nothing is ever measured.
# Relative paths start at the current source folder.

include_guard(GLOBAL)
cmake_policy(VERSION 3.18...3.31)

find_program(TILEWRIGHT_EXECUTABLE tilewright REQUIRED
  HINTS "${CMAKE_CURRENT_LIST_DIR}/../target/release" NO_CMAKE_FIND_ROOT_PATH)

function(tilewright_add_kernels name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG
    "EXACT" "DATABASE;LOCK;THREADS;CACHE;PREFIX;MISSES" "WORKLOAD;TARGETS")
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
  add_custom_command(
    OUTPUT "${folder}/kernels.o" "${folder}/kernels.h" "${folder}/kernels.json"
    COMMAND "${TILEWRIGHT_EXECUTABLE}" export "--out=${folder}" ${options} -- ${ARG_WORKLOAD}
    DEPENDS ${inputs}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Exporting the kernels of ${name}"
    VERBATIM)

  add_library(${name} STATIC "${folder}/kernels.o" "${folder}/kernels.h")
  set_source_files_properties("${folder}/kernels.o" PROPERTIES EXTERNAL_OBJECT TRUE)
  if(CMAKE_C_COMPILER_LOADED)
    set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
  else()
    set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  endif()
  target_include_directories(${name} INTERFACE "${folder}")
endfunction()
