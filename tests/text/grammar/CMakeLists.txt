scoria_test(grammar USES text)

add_executable(grammar_driver driver/main.cpp)
target_link_libraries(grammar_driver PRIVATE scoria_text scoria_warnings)
set_target_properties(grammar_driver PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
