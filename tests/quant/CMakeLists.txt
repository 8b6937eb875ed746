scoria_test(quant USES quant)

add_executable(weight_codec codec/main.cpp)
target_link_libraries(weight_codec PRIVATE scoria_quant scoria_warnings)
set_target_properties(weight_codec PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
