scoria_layer(engine USES models cpu selftest mpi)
if(TARGET scoria_vulkan)
  target_link_libraries(scoria_engine PUBLIC scoria_vulkan)
endif()
