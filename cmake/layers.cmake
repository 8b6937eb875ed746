add_library(scoria_warnings INTERFACE)
target_compile_options(scoria_warnings INTERFACE
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${SCORIA_WERROR}>:-Werror>)

# scoria_layer(NAME [USES layer...] [LINKS library...])
# Makes the static library scoria_NAME from every .cpp file in and below the calling folder.
function(scoria_layer name)
  cmake_parse_arguments(ARG "" "" "USES;LINKS" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(scoria_${name} STATIC ${sources})
  target_include_directories(scoria_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  list(TRANSFORM ARG_USES PREPEND scoria_)
  target_link_libraries(scoria_${name} PUBLIC ${ARG_USES} ${ARG_LINKS} PRIVATE scoria_warnings)
endfunction()
