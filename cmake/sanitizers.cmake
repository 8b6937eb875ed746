# The builds with sanitizers, for Clang. Their flags are in CMakePresets.json.
# Instrumented code takes twice as long to optimize as to compile, so only the layers with hot loops are optimized.
foreach(layer cpu quant selftest)
  target_compile_options(scoria_${layer} PRIVATE -O1)
endforeach()

if(SCORIA_FUZZERS)
  foreach(layer base formats text trust)
    target_compile_options(scoria_${layer} PRIVATE -O1)
  endforeach()
  # Those that read a stranger's bytes tell libFuzzer which way they went.
  foreach(layer base formats models quantize text trust server)
    target_compile_options(scoria_${layer} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
endif()

if(CMAKE_CXX_FLAGS_SANITIZED MATCHES thread)
  add_library(tsan_end_catch STATIC ${PROJECT_SOURCE_DIR}/tests/support/tsan_end_catch.cpp)
  target_link_options(tsan_end_catch INTERFACE LINKER:--wrap=__cxa_end_catch)
  target_link_libraries(scoria_base INTERFACE tsan_end_catch)
endif()
