# Finds HDF5's C library and defines SerialHDF5::SerialHDF5. Set SerialHDF5_ROOT to choose an installation.
#
# CMake's FindHDF5 is not used, because it needs the C language to be enabled in the user's project.
find_path(SerialHDF5_INCLUDE_DIR hdf5.h PATH_SUFFIXES hdf5/serial)
find_library(SerialHDF5_LIBRARY NAMES hdf5_serial hdf5 NAMES_PER_DIR)
mark_as_advanced(SerialHDF5_INCLUDE_DIR SerialHDF5_LIBRARY)

set(SerialHDF5_LINKED "${SerialHDF5_LIBRARY}")
if(SerialHDF5_LIBRARY MATCHES "\\.a$")  # Only HDF5's package file lists the dependencies of a static library.
  find_package(hdf5 QUIET NO_MODULE COMPONENTS C static)
  set(SerialHDF5_LINKED "${HDF5_C_STATIC_LIBRARY}")
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(SerialHDF5
  REQUIRED_VARS SerialHDF5_LINKED SerialHDF5_INCLUDE_DIR
  REASON_FAILURE_MESSAGE "It is libhdf5-dev in Debian and Ubuntu.")

if(SerialHDF5_FOUND AND NOT TARGET SerialHDF5::SerialHDF5)
  add_library(SerialHDF5::SerialHDF5 INTERFACE IMPORTED)
  set_target_properties(SerialHDF5::SerialHDF5 PROPERTIES
    INTERFACE_LINK_LIBRARIES "${SerialHDF5_LINKED}"
    INTERFACE_INCLUDE_DIRECTORIES "${SerialHDF5_INCLUDE_DIR}")
endif()
