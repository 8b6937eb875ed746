if(NOT SCORIA_VULKAN)
  return()
endif()

scoria_test(vulkan USES vulkan selftest)

# A software driver compiles kernels on one core, so the tiers are spread over two runs.
add_test(NAME vulkan_second_half COMMAND test_vulkan)
set_tests_properties(vulkan PROPERTIES COST 100 ENVIRONMENT "GTEST_TOTAL_SHARDS=2;GTEST_SHARD_INDEX=0")
set_tests_properties(vulkan_second_half PROPERTIES COST 100 ENVIRONMENT "GTEST_TOTAL_SHARDS=2;GTEST_SHARD_INDEX=1")
