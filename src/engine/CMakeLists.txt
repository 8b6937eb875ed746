scoria_layer(engine USES models cpu selftest)
if(TARGET scoria_vulkan)
  target_link_libraries(scoria_engine PUBLIC scoria_vulkan)
endif()
