# An overlay port: it builds the checkout that it lies in.
get_filename_component(SOURCE_PATH "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(VCPKG_BUILD_TYPE release)  # there is no library to build twice

vcpkg_check_features(OUT_FEATURE_OPTIONS feature_options FEATURES
  hdf5 DNAVIT_HDF5
  mpi DNAVIT_MPI
  onednn DNAVIT_ONEDNN
  programs DNAVIT_PROGRAMS
  zip DNAVIT_ZIP)

# The programs find their models at ../share/dnavit, so those go under tools/dnavit too.
vcpkg_cmake_configure(SOURCE_PATH "${SOURCE_PATH}" OPTIONS ${feature_options}
  -DDNAVIT_NATIVE=OFF -DDNAVIT_TESTS=OFF -DDNAVIT_BENCHMARKS=OFF
  OPTIONS_RELEASE -DCMAKE_INSTALL_BINDIR=tools/dnavit/bin)
vcpkg_cmake_install()
vcpkg_cmake_config_fixup(CONFIG_PATH share/cmake/dnavit)

file(REMOVE_RECURSE "${CURRENT_PACKAGES_DIR}/share/doc")
file(INSTALL "${CMAKE_CURRENT_LIST_DIR}/usage" DESTINATION "${CURRENT_PACKAGES_DIR}/share/${PORT}")
vcpkg_install_copyright(FILE_LIST "${SOURCE_PATH}/LICENSE")
