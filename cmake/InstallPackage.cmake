# Installs the headers, the built-in models and the files behind find_package(dnavit).
include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_DATADIR}/cmake/dnavit")
cmake_path(SET model_dir NORMALIZE "${CMAKE_INSTALL_BINDIR}/../share/dnavit")  # where the programs look
configure_package_config_file(cmake/dnavit-config.cmake.in package/dnavit-config.cmake
  INSTALL_DESTINATION "${package_dir}" PATH_VARS model_dir NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
write_basic_package_version_file(package/dnavit-config-version.cmake COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)

install(DIRECTORY include/dnavit TYPE INCLUDE)
install(DIRECTORY examples/models/ DESTINATION "${model_dir}")
list(TRANSFORM dnavit_components PREPEND dnavit_ OUTPUT_VARIABLE component_targets)
install(TARGETS dnavit ${component_targets} EXPORT dnavit-targets)
install(EXPORT dnavit-targets NAMESPACE dnavit:: DESTINATION "${package_dir}")
install(DIRECTORY "${PROJECT_BINARY_DIR}/package/" DESTINATION "${package_dir}")
install(FILES cmake/FindoneDNN.cmake cmake/Findlibzip.cmake cmake/FindSerialHDF5.cmake DESTINATION "${package_dir}")
install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DATAROOTDIR}/doc/dnavit")
