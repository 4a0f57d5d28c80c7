# Installs the headers and the files behind find_package(dnavit).
include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_DATADIR}/cmake/dnavit")
configure_file(cmake/dnavit-config.cmake.in package/dnavit-config.cmake @ONLY)
write_basic_package_version_file(package/dnavit-config-version.cmake COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)

install(DIRECTORY include/dnavit TYPE INCLUDE)
list(TRANSFORM dnavit_components PREPEND dnavit_ OUTPUT_VARIABLE component_targets)
install(TARGETS dnavit ${component_targets} EXPORT dnavit-targets)
install(EXPORT dnavit-targets NAMESPACE dnavit:: DESTINATION "${package_dir}")
install(DIRECTORY "${PROJECT_BINARY_DIR}/package/" DESTINATION "${package_dir}")
install(FILES cmake/FindoneDNN.cmake cmake/Findlibzip.cmake cmake/FindSerialHDF5.cmake DESTINATION "${package_dir}")
install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DATAROOTDIR}/doc/dnavit")
