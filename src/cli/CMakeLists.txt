find_package(CLI11 REQUIRED CONFIG)
find_package(indicators REQUIRED CONFIG)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libedit REQUIRED IMPORTED_TARGET libedit)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(scoria ${sources})
target_link_libraries(scoria PRIVATE
  scoria_api scoria_hub scoria_quantize scoria_selftest scoria_server scoria_warnings
  CLI11::CLI11 indicators::indicators PkgConfig::libedit)
set_target_properties(scoria PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS SCORIA_VERSION="${PROJECT_VERSION}")
# CLI11 takes far longer to optimize than to run.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)
