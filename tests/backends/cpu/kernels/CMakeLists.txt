# Without GoogleTest, so that `./dev kernels` can build it for another processor with a bare cross compiler.
add_executable(test_cpu_kernels main.cpp)
target_link_libraries(test_cpu_kernels PRIVATE scoria_cpu scoria_warnings)
set_target_properties(test_cpu_kernels PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_test(NAME cpu_kernels COMMAND test_cpu_kernels 1000)
add_dependencies(unit_tests test_cpu_kernels)
