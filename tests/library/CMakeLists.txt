scoria_test(library USES library)
target_compile_definitions(test_library PRIVATE SCORIA_INTERNAL)

# It sees only what users do.
add_executable(library_driver driver/main.cpp)
target_link_libraries(library_driver PRIVATE scoria::scoria scoria_warnings)
target_compile_options(library_driver PRIVATE -O0)
set_target_properties(library_driver PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
