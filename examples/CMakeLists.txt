# Each folder with a main.cpp is a program. The build tree is laid out as an installation is, because the programs
# look for their built-in models in ../share/dnavit, relative to themselves.
find_package(CLI11 2.1 REQUIRED)

add_custom_target(dnavit_programs)

file(GLOB mains CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */main.cpp)
foreach(main IN LISTS mains)
  cmake_path(GET main PARENT_PATH program)
  file(GLOB sources CONFIGURE_DEPENDS ${program}/*.cpp)
  dnavit_add_executable(${program} ${sources})
  target_include_directories(${program} PRIVATE .)
  target_link_libraries(${program} PRIVATE CLI11::CLI11)
  set_target_properties(${program} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/bin>"  # the expression prevents a subfolder per build type
    INSTALL_RPATH_USE_LINK_PATH ON)
  add_dependencies(dnavit_programs ${program})

  # An engine instantiates the model for one backend. It compiles on its own, in parallel with the commands.
  file(GLOB engines ${program}/engine_*.cpp)
  set_property(SOURCE ${engines} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
  if(DNAVIT_CUDA)
    target_compile_definitions(${program} PRIVATE DNAVIT_CUDA)
    dnavit_add_cuda_sources(${program} ${program}/engine_cuda.cu)
  endif()

  dnavit_lint_together(${program}_lint ${program})

  if(DNAVIT_INSTALL)
    install(TARGETS ${program})
  endif()
endforeach()

file(GLOB models CONFIGURE_DEPENDS models/*.safetensors)
foreach(model IN LISTS models)
  cmake_path(GET model FILENAME name)
  configure_file("${model}" "${PROJECT_BINARY_DIR}/share/dnavit/${name}" COPYONLY)
endforeach()
