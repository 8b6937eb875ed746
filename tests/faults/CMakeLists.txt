if(NOT SCORIA_VULKAN OR NOT LINUX)
  return()
endif()
find_package(Vulkan REQUIRED)

add_library(fault_layer MODULE layer.cpp)
target_link_libraries(fault_layer PRIVATE Vulkan::Headers scoria_warnings)
set_target_properties(fault_layer PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
