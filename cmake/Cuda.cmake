# With DNAVIT_CUDA, the means to build the project's own CUDA sources.
option(DNAVIT_CUDA "Build the programs, tests and benchmarks for NVIDIA GPUs too" OFF)
if(NOT DNAVIT_CUDA)
  return()
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES "80-real;90" CACHE STRING "GPU architectures; later ones compile the PTX of the last")
endif()
enable_language(CUDA)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12)
  message(FATAL_ERROR "DNAVIT_CUDA needs CUDA 12 or later, and found ${CMAKE_CUDA_COMPILER_VERSION}")
endif()
if(CMAKE_VERSION VERSION_LESS 3.25.2)  # which does not know that nvcc has C++20
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()
set(CMAKE_CUDA_STANDARD 20)

# cuBLASLt and NCCL are not linked: the headers load them on first use, from the toolkit's folder or the system's.
find_path(DNAVIT_NCCL_INCLUDE_DIR nccl.h HINTS ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
set(dnavit_cuda_library_dirs ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES})
list(FILTER dnavit_cuda_library_dirs EXCLUDE REGEX "/stubs/?$|^/(usr/)?lib")
if(NOT DNAVIT_NCCL_INCLUDE_DIR)
  message(STATUS "NCCL was not found, so the programs can train on one GPU only")
endif()

# dnavit_add_cuda_sources(TARGET SOURCES...)
#
# Compiles SOURCES with nvcc into TARGET, an executable of dnavit_add_executable, with its definitions, include
# folders and instruction set. They stay off the linter's list: it sees the CUDA headers through the emulation.
function(dnavit_add_cuda_sources target)
  set(objects ${target}_cuda)
  add_library(${objects} OBJECT ${ARGN})
  set_target_properties(${objects} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_link_libraries(${objects} PUBLIC dnavit::cuda)
  target_include_directories(${objects} PRIVATE "$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>")
  target_compile_definitions(${objects} PRIVATE "$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>")

  get_target_property(host_flags ${target} COMPILE_OPTIONS)
  list(FILTER host_flags INCLUDE REGEX "^-[mf]")
  list(TRANSFORM host_flags PREPEND -Xcompiler=)
  # Warning 177 takes the `parameters` of a module in an unnamed namespace for an unused function.
  target_compile_options(${objects} PRIVATE ${host_flags} --Werror=cross-execution-space-call --diag-suppress=177)
  if(DNAVIT_NCCL_INCLUDE_DIR)
    target_include_directories(${objects} SYSTEM PRIVATE "${DNAVIT_NCCL_INCLUDE_DIR}")
    target_compile_definitions(${objects} PRIVATE DNAVIT_NCCL)
  endif()

  target_link_libraries(${target} PRIVATE ${objects})
  foreach(property IN ITEMS BUILD_RPATH INSTALL_RPATH)
    set_property(TARGET ${target} APPEND PROPERTY ${property} ${dnavit_cuda_library_dirs})
  endforeach()
endfunction()
