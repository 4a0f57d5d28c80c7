# The library's targets. They pass on no optimisation or warning flags.
#
#   dnavit::core       the headers and the packages that they always need
#   dnavit::COMPONENT  the core and one optional package
#   dnavit::dnavit     the core and every component that is on
#   dnavit::compiled   the same, with PCVR compiled in a unit of its own
include(OptionalPackage)

# Defines the target dnavit_NAME, which users know as dnavit::NAME.
macro(dnavit_add_library name)
  add_library(dnavit_${name} INTERFACE)
  add_library(dnavit::${name} ALIAS dnavit_${name})
  set_target_properties(dnavit_${name} PROPERTIES EXPORT_NAME ${name})
  list(APPEND dnavit_components ${name})
endmacro()

# Declares the option DNAVIT_NAME. If that is on, the headers see a macro of the same name.
macro(dnavit_optional_component name package target description)
  string(TOUPPER DNAVIT_${name} switch)
  dnavit_optional_package(${switch} ${package} "${description}")
  if(${switch}_ENABLED)
    dnavit_add_library(${name})
    target_compile_definitions(dnavit_${name} INTERFACE ${switch})
    target_link_libraries(dnavit_${name} INTERFACE dnavit::core ${target})
    target_link_libraries(dnavit INTERFACE dnavit::${name})
  endif()
endmacro()

find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(ZLIB REQUIRED)

set(dnavit_components "")
dnavit_add_library(core)
target_compile_features(dnavit_core INTERFACE cxx_std_20)
target_compile_definitions(dnavit_core INTERFACE DNAVIT_VERSION="${PROJECT_VERSION}")
target_include_directories(dnavit_core INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_link_libraries(dnavit_core INTERFACE
  Eigen3::Eigen fmt::fmt nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX ZLIB::ZLIB)

add_library(dnavit INTERFACE)
add_library(dnavit::dnavit ALIAS dnavit)
target_link_libraries(dnavit INTERFACE dnavit::core)

set(MPI_CXX_SKIP_MPICXX ON)
dnavit_optional_component(onednn oneDNN oneDNN::oneDNN "Use oneDNN for matrix products")
dnavit_optional_component(mpi MPI MPI::MPI_CXX "Run as several ranks under mpirun or srun")
dnavit_optional_component(zip libzip libzip::zip "Read and write QIIME 2's .qza files")
dnavit_optional_component(hdf5 SerialHDF5 SerialHDF5::SerialHDF5 "Read BIOM 2 tables")

# Adds one source to the user's target, so that it gets that target's flags.
dnavit_add_library(compiled)
target_link_libraries(dnavit_compiled INTERFACE dnavit::dnavit)
target_compile_definitions(dnavit_compiled INTERFACE DNAVIT_COMPILED)
target_sources(dnavit_compiled INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/dnavit/compiled.cpp>"
  "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/dnavit/compiled.cpp>")

# For sources that nvcc compiles. It needs no package, so it is always there.
dnavit_add_library(cuda)
target_link_libraries(dnavit_cuda INTERFACE dnavit::dnavit ${CMAKE_DL_LIBS})
target_compile_options(dnavit_cuda INTERFACE "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-fopenmp>")
# fmt 9 turns constexpr off for nvcc, and then does not compile as C++20.
target_compile_definitions(dnavit_cuda INTERFACE "$<$<COMPILE_LANGUAGE:CUDA>:FMT_USE_CONSTEXPR=1>")
