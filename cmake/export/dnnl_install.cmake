# Install the library as stock oneDNN does, with a package for find_package(dnnl).

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# The arguments are lines for dnnl-config.cmake.
function(dnnl_install)
  set(package "${CMAKE_INSTALL_LIBDIR}/cmake/dnnl")
  string(JOIN "\n" config ${ARGN} "include(CMakeFindDependencyMacro)\n")
  foreach(dependency ${dnnl_packages})
    string(APPEND config "find_dependency(${dependency})\n")
  endforeach()
  string(APPEND config [[include("${CMAKE_CURRENT_LIST_DIR}/dnnl-targets.cmake")]])
  file(WRITE "${PROJECT_BINARY_DIR}/package/dnnl-config.cmake" "${config}\n")
  write_basic_package_version_file(package/dnnl-config-version.cmake COMPATIBILITY SameMajorVersion)
  install(TARGETS dnnl EXPORT dnnl-targets)
  install(EXPORT dnnl-targets NAMESPACE DNNL:: DESTINATION "${package}")
  install(DIRECTORY "${PROJECT_BINARY_DIR}/package/" DESTINATION "${package}")
  install(DIRECTORY include/ DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  install(FILES LICENSE THIRD-PARTY-PROGRAMS DESTINATION "${CMAKE_INSTALL_DATAROOTDIR}/doc/dnnl")
endfunction()
