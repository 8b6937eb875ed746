scoria_layer(library USES api)
scoria_share_headers(scoria_library scoria_headers)
target_compile_definitions(scoria_library PRIVATE SCORIA_INTERNAL)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS SCORIA_VERSION="${PROJECT_VERSION}")

# Nothing calls the public functions, so their objects are named: a linker would take none from a static library.
add_library(scoria_shared SHARED $<TARGET_OBJECTS:scoria_library> $<TARGET_OBJECTS:scoria_api>)
add_library(scoria::scoria ALIAS scoria_shared)
target_link_libraries(scoria_shared PRIVATE scoria_library)
target_compile_features(scoria_shared PUBLIC cxx_std_20)
file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/scoria/*.hpp)
target_sources(scoria_shared PUBLIC FILE_SET HEADERS BASE_DIRS ${PROJECT_SOURCE_DIR}/include FILES ${headers})
set_target_properties(scoria_shared PROPERTIES
  OUTPUT_NAME scoria
  EXPORT_NAME scoria
  LINKER_LANGUAGE CXX
  # Options and events gain fields, so a program must be compiled again for each minor version.
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

if(WIN32)
  foreach(layer scoria_api scoria_library)
    target_compile_definitions(${layer} PRIVATE SCORIA_EXPORTS)
    target_compile_options(${layer} PRIVATE -Wno-attributes) # an enum has a visibility, but nothing to export
  endforeach()
elseif(APPLE)
  target_link_options(scoria_shared PRIVATE LINKER:-exported_symbol,__ZN6scoria* LINKER:-exported_symbol,__ZNK6scoria*
    LINKER:-exported_symbol,__ZT?N6scoria5ErrorE)
else()
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  target_link_options(scoria_shared PRIVATE LINKER:--version-script=${script} LINKER:--no-undefined)
  set_target_properties(scoria_shared PROPERTIES LINK_DEPENDS ${script})
  # A program's linker looks for this library's own libraries, and one with a sysroot, as conda's, ignores their rpath.
  foreach(prefix IN LISTS CMAKE_PREFIX_PATH)
    cmake_path(ABSOLUTE_PATH prefix BASE_DIRECTORY ${CMAKE_SOURCE_DIR})
    target_link_options(scoria_shared INTERFACE LINKER:-rpath-link=${prefix}/lib)
  endforeach()
endif()
