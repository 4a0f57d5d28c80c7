# The tests of a sanitized build. Instrumented templates are slow to compile, so all areas are one unit. Left out are the
# header and package tests, which have nothing to gain; those of MPI, which does not free its own memory; and the
# emulated GPU, whose fibres the address sanitizer cannot follow.
list(REMOVE_ITEM areas mpi)
list(TRANSFORM areas APPEND "/*_test.cpp" OUTPUT_VARIABLE patterns)
file(GLOB sources CONFIGURE_DEPENDS ${patterns})
add_test_executable(all_tests ${sources})
target_compile_definitions(all_tests PRIVATE DNAVIT_SANITIZED)

# In two halves, which run side by side. Catch2 tags each test with the name of its file.
add_test(NAME pcvr COMMAND all_tests "-#" "[#pcvr_test],[#pcvr_methods_test],[#fit_test],[#predictor_test]")
add_test(NAME others COMMAND all_tests "-#" "~[#pcvr_test]~[#pcvr_methods_test]~[#fit_test]~[#predictor_test]")
set_property(TEST pcvr others PROPERTY ENVIRONMENT OMP_WAIT_POLICY=passive
  "LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/support/leaks.supp")
