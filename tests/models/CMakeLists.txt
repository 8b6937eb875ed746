scoria_test(models USES models)
target_sources(test_models PRIVATE ../formats/sample_files.cpp)
