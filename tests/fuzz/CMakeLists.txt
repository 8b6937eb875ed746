if(WIN32)
  return()
endif()

add_library(fuzz_frame OBJECT EXCLUDE_FROM_ALL fuzz.cpp)
target_link_libraries(fuzz_frame PUBLIC scoria_base scoria_warnings)
target_include_directories(fuzz_frame PUBLIC ${PROJECT_SOURCE_DIR}/tests)

# scoria_fuzzer(NAME layer...)
# Makes the program fuzz_NAME from NAME.cpp, and a test that replays inputs/NAME/. Other builds only list its source,
# for clang-tidy.
function(scoria_fuzzer name)
  list(TRANSFORM ARGN PREPEND scoria_)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE fuzz_frame ${ARGN})
  if(SCORIA_FUZZERS)
    target_compile_options(fuzz_${name} PRIVATE -fsanitize=fuzzer-no-link)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} -runs=0 ${CMAKE_CURRENT_SOURCE_DIR}/inputs/${name})
    add_dependencies(unit_tests fuzz_${name})
  endif()
endfunction()

# Model files
scoria_fuzzer(gguf models text)
scoria_fuzzer(safetensors quantize)
scoria_fuzzer(tokenizer text)
target_sources(fuzz_gguf PRIVATE model_uses.cpp tokenizer_uses.cpp)
target_sources(fuzz_safetensors PRIVATE json_mutator.cpp model_uses.cpp)
target_sources(fuzz_tokenizer PRIVATE json_mutator.cpp tokenizer_uses.cpp)

# Text and trust
scoria_fuzzer(jinja text)
scoria_fuzzer(schema text)
scoria_fuzzer(reply text)
scoria_fuzzer(trust trust)

# Requests
if(TARGET scoria_server)
  scoria_fuzzer(request server)
endif()
