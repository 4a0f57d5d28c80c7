# The files *_test.cpp run on an emulated GPU as cuda_tests and, compiled by nvcc, on a real one as gpu_tests.
# emulation/*_test.cpp needs the emulation's switches.
file(GLOB shared_tests CONFIGURE_DEPENDS *_test.cpp)
file(GLOB emulation_tests CONFIGURE_DEPENDS emulation/*_test.cpp)
set(emulation_sources cublaslt.cpp instructions.cpp memory.cpp streams.cpp threads.cpp)
if(DNAVIT_MPI_ENABLED)
  list(APPEND emulation_sources nccl.cpp)
endif()
list(TRANSFORM emulation_sources PREPEND emulation/)

# In place of the CUDA toolkit's headers, and of the one header of the library that has PTX in it.
add_library(emulated_toolkit INTERFACE)
target_include_directories(emulated_toolkit INTERFACE emulation)
target_include_directories(emulated_toolkit SYSTEM INTERFACE emulation/toolkit)

add_library(emulation OBJECT ${emulation_sources})
target_link_libraries(emulation PRIVATE emulated_toolkit dnavit::dnavit)
target_compile_options(emulation PRIVATE ${dnavit_flags} -O2)

# The CPU's results. nvcc must not see Eigen, so they compile on their own.
add_library(cpu_reference OBJECT reference.cpp)
target_link_libraries(cpu_reference PRIVATE dnavit::dnavit)
target_include_directories(cpu_reference PRIVATE ..)
target_compile_options(cpu_reference PRIVATE ${dnavit_flags} ${dnavit_portable_flags} -O1)

add_test_executable(cuda_tests PORTABLE ${shared_tests} ${emulation_tests})
target_include_directories(cuda_tests BEFORE PRIVATE emulation)
target_link_libraries(cuda_tests PRIVATE emulated_toolkit emulation cpu_reference ${CMAKE_DL_LIBS})
set_target_properties(cuda_tests PROPERTIES ENABLE_EXPORTS ON)  # so that LazyLibrary finds the stand-ins
if(DNAVIT_MPI_ENABLED)
  target_compile_definitions(cuda_tests PRIVATE DNAVIT_NCCL DNAVIT_MPIRUN="${MPIEXEC_EXECUTABLE}")
endif()
register_tests(cuda cuda_tests)
register_tests(cuda.reversed cuda_tests DNAVIT_EMULATION_REVERSED=1)

if(DNAVIT_CUDA)
  list(TRANSFORM shared_tests REPLACE "(.+)" "#include \"\\1\"\n" OUTPUT_VARIABLE includes)
  list(JOIN includes "" includes)
  file(CONFIGURE OUTPUT gpu_tests.cu CONTENT "${includes}")
  add_test_executable(gpu_tests PORTABLE $<TARGET_OBJECTS:cpu_reference>)
  dnavit_add_cuda_sources(gpu_tests "${CMAKE_CURRENT_BINARY_DIR}/gpu_tests.cu")
  target_compile_options(gpu_tests_cuda PRIVATE -Xcompiler=-O0)
endif()
