# The files AREA/*_test.cpp make one executable, AREA_tests, and one CTest test, AREA. They compile as one unit, and
# all areas are linted as one, so the names of their helpers must differ.

if(TARGET Catch2::Catch2WithMain)
  set(catch_main Catch2::Catch2WithMain)
else()
  add_library(catch_main STATIC support/main.cpp)
  target_link_libraries(catch_main PUBLIC Catch2::Catch2)
  set_target_properties(catch_main PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  set(catch_main catch_main)
endif()

# Further arguments go to dnavit_add_executable.
function(add_test_executable name)
  dnavit_add_executable(${name} QUICK ${ARGN})
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  target_compile_definitions(${name} PRIVATE
    DNAVIT_BIN_DIR="${PROJECT_BINARY_DIR}/bin" DNAVIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name} PRIVATE ${catch_main})
endfunction()

# Further arguments set environment variables. Tests run side by side, so their idle threads must not spin.
function(register_tests name executable)
  add_test(NAME ${name} COMMAND ${executable})
  set_property(TEST ${name} PROPERTY ENVIRONMENT OMP_WAIT_POLICY=passive ${ARGN})
endfunction()

file(GLOB areas CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */*_test.cpp)
list(TRANSFORM areas REPLACE "/.*" "")
list(REMOVE_DUPLICATES areas)
list(REMOVE_ITEM areas cuda)
add_subdirectory(fuzz)
if(NOT DNAVIT_PROGRAMS)
  list(REMOVE_ITEM areas programs)
endif()
if(DNAVIT_MPI_ENABLED AND MPIEXEC_EXECUTABLE)
  execute_process(COMMAND "${MPIEXEC_EXECUTABLE}" --version OUTPUT_VARIABLE launcher ERROR_QUIET)
endif()
if(NOT DNAVIT_PROGRAMS OR NOT launcher MATCHES "Open ?(MPI|RTE)")
  message(STATUS "The tests of several ranks are off: they need the programs and Open MPI")
  list(REMOVE_ITEM areas mpi)
endif()

if(DNAVIT_SANITIZE)
  include(sanitized.cmake)
  return()
endif()

add_subdirectory(cuda)
foreach(area IN LISTS areas)
  file(GLOB sources ${area}/*_test.cpp)
  add_test_executable(${area}_tests ${sources})
  register_tests(${area} ${area}_tests)

  if(area STREQUAL "programs")
    add_dependencies(programs_tests dnavit_programs)
  elseif(area STREQUAL "mpi")
    add_dependencies(mpi_tests dnavit_programs)
    target_compile_definitions(mpi_tests PRIVATE DNAVIT_MPIRUN="${MPIEXEC_EXECUTABLE}")
  elseif(area STREQUAL "tensor")
    # The table of ops also runs on the paths that other computers take.
    if(DNAVIT_ONEDNN_ENABLED)
      register_tests(tensor.onednn_avx2 tensor_tests DNNL_MAX_CPU_ISA=AVX2)
    endif()
    add_test_executable(tensor_portable_tests PORTABLE ${sources})
    target_compile_options(tensor_portable_tests PRIVATE -UDNAVIT_ONEDNN)
    set_target_properties(tensor_portable_tests PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    register_tests(tensor.portable_without_onednn tensor_portable_tests)
  endif()
endforeach()

list(TRANSFORM areas APPEND _tests OUTPUT_VARIABLE executables)
dnavit_lint_together(tests_lint ${executables})

# The examples that the docs quote must compile.
file(GLOB examples CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/examples/library/*.cpp")
foreach(example IN LISTS examples)
  cmake_path(GET example STEM name)
  dnavit_add_executable(example_${name} QUICK "${example}")
endforeach()

include(headers.cmake)
include(compile_fail.cmake)

if(DNAVIT_INSTALL)
  add_test(NAME package COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/package/check" "${PROJECT_BINARY_DIR}" install)
  set_property(TEST package PROPERTY ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER}")
  set_property(TARGET example_classify PROPERTY EXCLUDE_FROM_ALL ON)  # which that test builds
endif()
