# Finds libzip and defines libzip::zip. Set libzip_ROOT to choose an installation.
#
# libzip's own package file is used only for a static library, whose dependencies nothing else lists: Debian's and
# Ubuntu's stop the configuration unless libzip's command-line tools are installed.
find_path(libzip_INCLUDE_DIR zipconf.h)
find_library(libzip_LIBRARY zip)
mark_as_advanced(libzip_INCLUDE_DIR libzip_LIBRARY)

include(FindPackageHandleStandardArgs)
if(libzip_LIBRARY MATCHES "\\.a$")
  find_package(libzip QUIET NO_MODULE)
  find_package_handle_standard_args(libzip CONFIG_MODE)
  return()
endif()

find_package_handle_standard_args(libzip
  REQUIRED_VARS libzip_LIBRARY libzip_INCLUDE_DIR
  REASON_FAILURE_MESSAGE "It is libzip-dev in Debian and Ubuntu.")

if(libzip_FOUND AND NOT TARGET libzip::zip)
  add_library(libzip::zip UNKNOWN IMPORTED)
  set_target_properties(libzip::zip PROPERTIES
    IMPORTED_LOCATION "${libzip_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${libzip_INCLUDE_DIR}")
endif()
