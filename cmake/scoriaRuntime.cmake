# The real path of the libstdc++ that the current compiler links, whose name ends in its version. Empty if it has none.
function(scoria_find_libstdcxx result)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.so.6
    OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(${result} "" PARENT_SCOPE)
  if(IS_ABSOLUTE "${path}")
    file(REAL_PATH "${path}" path)
    set(${result} "${path}" PARENT_SCOPE)
  endif()
endfunction()
