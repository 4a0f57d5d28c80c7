# The flags of the project's own programs, tests and benchmarks. The library's users see none of them.
include(CheckCXXCompilerFlag)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)  # `./dev lint` checks every source that is listed there

set(dnavit_flags -Wall -Wextra -Wpedantic -Wshadow -fno-math-errno)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 raises these inside its own AVX-512 intrinsics and std::string (its bugs 105593 and 105651).
  list(APPEND dnavit_flags -Wno-maybe-uninitialized -Wno-uninitialized -Wno-restrict)
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # GCC 12's own std::stable_sort calls a deprecated function, `omp simd` is a wish that a sanitizer can defeat, and
  # Catch2 uses __COUNTER__.
  list(APPEND dnavit_flags -Wno-deprecated-declarations -Wno-pass-failed -Wno-unknown-warning-option -Wno-c2y-extensions)
endif()

if(DNAVIT_SANITIZE)
  list(APPEND dnavit_flags -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

check_cxx_compiler_flag(-march=x86-64-v3 DNAVIT_HAS_X86_64_V3)
if(DNAVIT_HAS_X86_64_V3)
  set(dnavit_portable_flags -march=x86-64-v3)
endif()

check_cxx_compiler_flag(-march=native DNAVIT_HAS_MARCH_NATIVE)
if(DNAVIT_HAS_MARCH_NATIVE)
  set(dnavit_native_flags -march=native)
endif()
check_cxx_compiler_flag(-mprefer-vector-width=512 DNAVIT_HAS_VECTOR_WIDTH)
if(DNAVIT_HAS_VECTOR_WIDTH)
  list(APPEND dnavit_native_flags -mprefer-vector-width=512)
endif()

# dnavit_add_executable(NAME [PORTABLE] [QUICK] SOURCES...)
#
# An executable on the library. Its sources compile as one unit, so that the headers are parsed once.
#   PORTABLE  ignores DNAVIT_NATIVE
#   QUICK     optimises less, for code that takes longer to compile than to run
function(dnavit_add_executable name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "PORTABLE;QUICK" "" "")
  add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE dnavit::dnavit)
  list(LENGTH arg_UNPARSED_ARGUMENTS source_count)
  if(source_count GREATER 1)
    set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  endif()

  if(DNAVIT_NATIVE AND NOT arg_PORTABLE)
    target_compile_options(${name} PRIVATE ${dnavit_flags} ${dnavit_native_flags})
  else()
    target_compile_options(${name} PRIVATE ${dnavit_flags} ${dnavit_portable_flags})
  endif()
  if(arg_QUICK)
    target_compile_options(${name} PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
  endif()
endfunction()

# dnavit_lint_together(NAME TARGETS...)
#
# Replaces the targets' entries in the compile commands by one unit of all their sources, which is never built. The
# linter spends its time on headers and their instantiations, so this way it meets each of them once.
function(dnavit_lint_together name)
  add_library(${name} OBJECT EXCLUDE_FROM_ALL)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(${name} PRIVATE ${dnavit_flags} ${dnavit_native_flags})
  foreach(target IN LISTS ARGN)
    set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    list(TRANSFORM sources REPLACE "(.+)" "#include \"\\1\"\n")
    list(JOIN sources "" includes)
    file(CONFIGURE OUTPUT lint/${target}.cpp CONTENT "${includes}")
    target_sources(${name} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/lint/${target}.cpp")
    target_include_directories(${name} PRIVATE $<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>)
    target_compile_definitions(${name} PRIVATE $<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>)
  endforeach()
  target_link_libraries(${name} PRIVATE dnavit::dnavit)
endfunction()
