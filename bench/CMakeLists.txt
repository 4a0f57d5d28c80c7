# peak_bench measures the processor. library_bench is every other NAME_bench.cpp, compiled as one unit.
file(GLOB sources CONFIGURE_DEPENDS *_bench.cpp)
list(FILTER sources EXCLUDE REGEX "/peak_bench\\.cpp$")
dnavit_add_executable(library_bench ${sources})
target_compile_definitions(library_bench PRIVATE DNAVIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
dnavit_add_executable(peak_bench "${CMAKE_CURRENT_SOURCE_DIR}/peak_bench.cpp")

add_custom_target(benchmarks)
foreach(program library_bench peak_bench)
  target_link_libraries(${program} PRIVATE benchmark::benchmark_main)
  add_dependencies(benchmarks ${program})
endforeach()
dnavit_lint_together(benchmarks_lint library_bench peak_bench)
