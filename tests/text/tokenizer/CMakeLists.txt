scoria_test(tokenizer USES text)

add_executable(tokenizer_driver driver/main.cpp)
target_link_libraries(tokenizer_driver PRIVATE scoria_text scoria_warnings)
set_target_properties(tokenizer_driver PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
