# Every header compiles alone and included twice, in a unit of its own. Those units then link with one more that
# includes them all, which exposes a definition that lacks `inline`.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/include"
  "${PROJECT_SOURCE_DIR}/include/*.hpp")

# A header that needs an optional package has the package's name in its path. Those for CUDA get the emulation's.
foreach(package IN ITEMS onednn zip hdf5)
  string(TOUPPER ${package} option)
  if(NOT DNAVIT_${option}_ENABLED)
    list(FILTER headers EXCLUDE REGEX "[/_]${package}[/_.]")
  endif()
endforeach()

set(units "")
set(all_includes "")
foreach(header IN LISTS headers)
  set(line "#include <${header}>\n")
  set(unit "${CMAKE_CURRENT_BINARY_DIR}/headers/${header}.cpp")
  file(CONFIGURE OUTPUT "${unit}" CONTENT "${line}${line}")
  list(APPEND units "${unit}")
  string(APPEND all_includes "${line}")
endforeach()

# Nothing is instantiated or optimised, so a unit costs little more than a syntax check.
add_library(headers_alone OBJECT ${units})
target_link_libraries(headers_alone PUBLIC emulated_toolkit dnavit::dnavit)
target_compile_options(headers_alone PRIVATE ${dnavit_flags} -O0 -g0)
set_target_properties(headers_alone PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

file(CONFIGURE OUTPUT headers/all.cpp CONTENT "${all_includes}#include <dnavit/compiled.cpp>\n\nint main() {}\n")
dnavit_add_executable(headers_together QUICK "${CMAKE_CURRENT_BINARY_DIR}/headers/all.cpp")
target_include_directories(headers_together BEFORE PRIVATE cuda/emulation)
target_link_libraries(headers_together PRIVATE headers_alone)
add_test(NAME headers COMMAND headers_together)
