find_package(CLI11 REQUIRED CONFIG)
find_package(indicators REQUIRED CONFIG)

scoria_sources(sources)
add_executable(scoria ${sources})
target_link_libraries(scoria PRIVATE
  scoria_api scoria_hub scoria_quantize scoria_selftest scoria_server scoria_warnings
  CLI11::CLI11 indicators::indicators)
if(WIN32)
  enable_language(RC)
  target_sources(scoria PRIVATE windows/scoria.rc)
else()
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(libedit REQUIRED IMPORTED_TARGET libedit)
  target_link_libraries(scoria PRIVATE PkgConfig::libedit)
endif()
set_target_properties(scoria PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS SCORIA_VERSION="${PROJECT_VERSION}")
# CLI11 takes far longer to optimize than to run.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)

# Completions and the systemd unit, laid out as under a prefix. tools/package.py takes the same folder.
if(UNIX AND NOT CMAKE_CROSSCOMPILING)
  set(integration ${PROJECT_BINARY_DIR}/integration)
  set(shells bash zsh fish)
  set(scripts bash-completion/completions/scoria zsh/site-functions/_scoria fish/vendor_completions.d/scoria.fish)
  foreach(shell script IN ZIP_LISTS shells scripts)
    cmake_path(GET script PARENT_PATH folder)
    file(MAKE_DIRECTORY ${integration}/share/${folder})
    add_custom_command(TARGET scoria POST_BUILD VERBATIM
      COMMAND scoria completions ${shell} > ${integration}/share/${script})
  endforeach()
  if(LINUX)
    configure_file(${PROJECT_SOURCE_DIR}/tools/scoria.service ${integration}/lib/systemd/system/scoria.service COPYONLY)
  endif()
  if(SCORIA_INSTALL)
    install(DIRECTORY ${integration}/ DESTINATION . COMPONENT program)
  endif()
endif()
