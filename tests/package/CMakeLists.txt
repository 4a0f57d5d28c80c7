# A user's project. It takes the library from a git URL, from a source folder, or else from an installation.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(DNAVIT_URL)
  include(FetchContent)
  FetchContent_Declare(dnavit GIT_REPOSITORY "${DNAVIT_URL}" GIT_TAG "${DNAVIT_COMMIT}")
  FetchContent_MakeAvailable(dnavit)
elseif(DNAVIT_FOLDER)
  add_subdirectory("${DNAVIT_FOLDER}" dnavit)
else()
  find_package(dnavit 0.1 REQUIRED COMPONENTS core)
endif()

set(root "${CMAKE_CURRENT_SOURCE_DIR}/../..")
add_executable(consumer "${root}/examples/library/classify.cpp")
set(DNAVIT_TARGET dnavit::dnavit CACHE STRING "The library to link")
target_link_libraries(consumer PRIVATE ${DNAVIT_TARGET})

enable_testing()
add_test(NAME classify COMMAND consumer "${dnavit_MODEL_DIR}/pcvr.safetensors" "${root}/examples/data/contigs.fasta.gz")
set_tests_properties(classify PROPERTIES PASS_REGULAR_EXPRESSION "d__Bacteria; p__Bacillota; g__Staphylococcus")
