# scoria_test_tool(NAME layer) makes the program scoria_NAME from NAME.cpp, for Python tests to drive.
function(scoria_test_tool name layer)
  add_executable(scoria_${name} ${name}.cpp)
  target_link_libraries(scoria_${name} PRIVATE scoria_${layer} scoria_warnings)
  set_target_properties(scoria_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endfunction()

scoria_test_tool(logits engine)
target_link_libraries(scoria_logits PRIVATE scoria_quantize)
scoria_test_tool(secret_draws engine)
scoria_test_tool(sampler_times cpu)
scoria_test_tool(blake3 trust)
scoria_test_tool(drafts engine)
