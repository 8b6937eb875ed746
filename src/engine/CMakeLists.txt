scoria_layer(engine USES models cpu)
if(TARGET scoria_vulkan)
  target_link_libraries(scoria_engine PUBLIC scoria_vulkan)
endif()
