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

# All that the library depends on is private, so its exported target is the whole package.
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/scoria)
install(EXPORT scoria NAMESPACE scoria:: FILE scoriaConfig.cmake DESTINATION ${package} COMPONENT library)
write_basic_package_version_file(scoriaConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/scoriaConfigVersion.cmake DESTINATION ${package} COMPONENT library)

if(SCORIA_PROGRAM)
  set_target_properties(scoria PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS scoria RUNTIME COMPONENT program)
endif()
