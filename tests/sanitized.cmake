# The tests of a sanitized build. Instrumented templates are slow to compile, so all areas are one unit. Left out are the
# header and package tests, which have nothing to gain; those of MPI, which does not free its own memory; and the
# emulated GPU, whose fibres the address sanitizer cannot follow.
list(REMOVE_ITEM areas mpi)
list(TRANSFORM areas APPEND "/*_test.cpp" OUTPUT_VARIABLE patterns)
file(GLOB sources CONFIGURE_DEPENDS ${patterns})
add_test_executable(all_tests ${sources})
target_compile_definitions(all_tests PRIVATE DNAVIT_SANITIZED)
if(DNAVIT_PROGRAMS)
  add_dependencies(all_tests dnavit_programs)
endif()

# In two halves, which run side by side.
set(slow_half "[faults],[docs],[pipeline]")
set(other_half "~[faults]~[docs]~[pipeline]")
foreach(half IN ITEMS slow_half other_half)
  add_test(NAME ${half} COMMAND all_tests "${${half}}")
  set_property(TEST ${half} PROPERTY ENVIRONMENT OMP_WAIT_POLICY=passive)
endforeach()
