scoria_test(reply USES text)

add_executable(reply_driver driver/main.cpp)
target_link_libraries(reply_driver PRIVATE scoria_text scoria_warnings)
target_include_directories(reply_driver PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(reply_driver PRIVATE -O0)
set_target_properties(reply_driver PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
