find_package(GTest REQUIRED CONFIG)

add_custom_target(unit_tests) # all that CTest runs

# scoria_test(NAME USES layer...)
# Makes the program test_NAME from every .cpp file in the calling folder.
function(scoria_test name)
  cmake_parse_arguments(ARG "" "" "USES" ${ARGN})
  scoria_sources(sources)
  add_executable(test_${name} ${sources})
  list(TRANSFORM ARG_USES PREPEND scoria_)
  target_link_libraries(test_${name} PRIVATE ${ARG_USES} scoria_warnings GTest::gmock GTest::gtest_main)
  target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_options(test_${name} PRIVATE -O0) # test bodies take longer to optimize than to run
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  scoria_share_headers(test_${name} test_headers <gmock/gmock.h>)
  add_test(NAME ${name} COMMAND test_${name})
  add_dependencies(unit_tests test_${name})
endfunction()

file(GLOB_RECURSE suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CMakeLists.txt)
list(REMOVE_ITEM suites CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

if(TARGET test_headers)
  target_compile_options(test_headers PRIVATE -O0)
endif()
