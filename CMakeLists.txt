cmake_minimum_required(VERSION 3.25)
project(dnavit VERSION 0.1.0 DESCRIPTION "Header-only deep learning for DNA" LANGUAGES CXX)

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(GNUInstallDirs)

option(DNAVIT_PROGRAMS "Build the command-line programs" ${PROJECT_IS_TOP_LEVEL})
option(DNAVIT_NATIVE "Build the programs, tests and benchmarks for this computer's instruction set" ON)
option(DNAVIT_SANITIZE "Build them with address, undefined-behaviour and container checks" OFF)
option(DNAVIT_INSTALL "Generate the install rules" ${PROJECT_IS_TOP_LEVEL})

set(dnavit_MODEL_DIR "${PROJECT_SOURCE_DIR}/examples/models" CACHE INTERNAL "As after find_package(dnavit)")

include(Library)
include(Cuda)

if(DNAVIT_INSTALL)
  include(InstallPackage)
endif()

# What is built on the library.
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set_property(CACHE CMAKE_BUILD_TYPE PROPERTY VALUE Release)
endif()

if(DNAVIT_PROGRAMS OR PROJECT_IS_TOP_LEVEL)
  include(AddExecutable)
endif()

if(DNAVIT_PROGRAMS)
  add_subdirectory(examples)
endif()

if(PROJECT_IS_TOP_LEVEL)
  dnavit_optional_package(DNAVIT_TESTS Catch2 "Build the tests")
  if(DNAVIT_TESTS_ENABLED)
    enable_testing()
    add_subdirectory(tests)
  endif()
  dnavit_optional_package(DNAVIT_BENCHMARKS benchmark "Offer the benchmarks")
  if(DNAVIT_BENCHMARKS_ENABLED)
    add_subdirectory(bench EXCLUDE_FROM_ALL)
  endif()
  if(DNAVIT_CUDA)
    dnavit_add_executable(gpu_bench PORTABLE)
    dnavit_add_cuda_sources(gpu_bench bench/gpu_bench.cu)
  endif()
endif()
