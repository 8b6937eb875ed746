# The components are `library`, which find_package(scoria) finds, and `program`.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# What is installed goes on using the libraries that it was built with, wherever they are.
set_target_properties(scoria_shared PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS scoria_shared EXPORT scoria
  RUNTIME COMPONENT library
  LIBRARY COMPONENT library
  ARCHIVE COMPONENT library
  FILE_SET HEADERS COMPONENT library
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/scoria)
install(EXPORT scoria NAMESPACE scoria:: FILE scoriaTargets.cmake DESTINATION ${package} COMPONENT library)
include(${CMAKE_CURRENT_LIST_DIR}/scoriaRuntime.cmake)
scoria_find_libstdcxx(libstdcxx)
configure_file(${CMAKE_CURRENT_LIST_DIR}/scoriaConfig.cmake.in scoriaConfig.cmake @ONLY)
write_basic_package_version_file(scoriaConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/scoriaConfig.cmake ${PROJECT_BINARY_DIR}/scoriaConfigVersion.cmake
  ${CMAKE_CURRENT_LIST_DIR}/scoriaRuntime.cmake
  DESTINATION ${package} COMPONENT library)

if(SCORIA_PROGRAM)
  set_target_properties(scoria PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS scoria RUNTIME COMPONENT program)
endif()
