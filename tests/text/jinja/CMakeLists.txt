scoria_test(jinja USES text)
if(WIN32)
  target_link_libraries(test_jinja PRIVATE pthread) # for a thread with a small stack
endif()
