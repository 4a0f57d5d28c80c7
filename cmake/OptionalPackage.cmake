# dnavit_optional_package(OPTION PACKAGE DESCRIPTION)
#
# Declares OPTION as ON (PACKAGE is required), OFF, or by default AUTO (PACKAGE is used if found), and sets
# OPTION_ENABLED. Unlike a Boolean default, AUTO notices a package that is installed after the first configuration.
macro(dnavit_optional_package option package description)
  set(${option} AUTO CACHE STRING "${description}: ON, OFF or AUTO (if ${package} is found)")
  set_property(CACHE ${option} PROPERTY STRINGS AUTO ON OFF)
  set(${option}_ENABLED OFF)
  set(dnavit_find_mode "")
  if(EXISTS "${PROJECT_SOURCE_DIR}/cmake/Find${package}.cmake")
    set(dnavit_find_mode MODULE)  # also where a toolchain prefers package files
  endif()
  if(${option} STREQUAL "AUTO")
    find_package(${package} QUIET ${dnavit_find_mode})
  elseif(${option})
    find_package(${package} REQUIRED ${dnavit_find_mode})
  endif()
  if(${option} AND ${package}_FOUND)
    set(${option}_ENABLED ON)
  elseif(${option})
    message(STATUS "${option} is off, because ${package} was not found")
  endif()
endmacro()
