find_package(benchmark REQUIRED CONFIG)

add_executable(bench_cpu cpu_kernels.cpp)
target_link_libraries(bench_cpu PRIVATE scoria_cpu scoria_selftest scoria_warnings benchmark::benchmark)
set_target_properties(bench_cpu PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
