scoria_test(trust USES trust)
target_sources(test_trust PRIVATE ../formats/sample_files.cpp)
