if(NOT SCORIA_VULKAN)
  return()
endif()

scoria_test(vulkan USES engine)

# The sample becomes a literal, since the program is also run on machines that have no checkout.
set(sample ${PROJECT_SOURCE_DIR}/tests/compatibility/samples/tuning/lavapipe.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sample})
file(READ ${sample} sample_text)
file(CONFIGURE OUTPUT stored_tuning.inc CONTENT "R\"json(@sample_text@)json\"\n" @ONLY)
set_source_files_properties(tuning_test.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})

# A software driver compiles kernels on one core, so the tests are spread over several runs.
function(vulkan_run name cost filter)
  if(NOT TEST ${name})
    add_test(NAME ${name} COMMAND test_vulkan)
  endif()
  set_tests_properties(${name} PROPERTIES COST ${cost} ENVIRONMENT "GTEST_FILTER=${filter};${ARGN}")
endfunction()

vulkan_run(vulkan 100 "-All/Kernels.*")
vulkan_run(vulkan_exact 100 "All/Kernels.*/Exact")
vulkan_run(vulkan_coopmat 90 "All/Kernels.*/Coopmat")
vulkan_run(vulkan_other_tiers 90 "All/Kernels.*-*/Exact:*/Coopmat")

# Subgroups of 4 and 16 threads. With AVX2 the default is 256 bits, for 8.
foreach(bits 128 512)
  vulkan_run(vulkan_${bits}_bits 10 "Subgroups.*" LP_NATIVE_VECTOR_WIDTH=${bits})
endforeach()
