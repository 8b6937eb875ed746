add_library(scoria_warnings INTERFACE)
target_compile_options(scoria_warnings INTERFACE
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${SCORIA_WERROR}>:-Werror>)

if(WIN32)
  # GCC cannot align the stack for AVX on Windows, yet spills vectors as if it had. Templates outgrow plain objects.
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wa,-muse-unaligned-vector-move,-mbig-obj>")
  add_compile_definitions(_WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN)
  # With GCC's libraries as DLLs, a thread's variables are freed before their destructors run. The stack is Linux's.
  add_link_options(-static LINKER:--stack,0x800000)
endif()

# scoria_share_headers(TARGET GROUP [HEADER...])
# The build for Windows is seldom made, so ccache does little for it. Parsing the common headers once a group does more.
function(scoria_share_headers target group)
  if(NOT WIN32)
    return()
  endif()
  if(NOT TARGET ${group})
    file(CONFIGURE OUTPUT empty.cpp CONTENT "")
    add_library(${group} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
    target_link_libraries(${group} PRIVATE scoria_base)
    target_precompile_headers(${group} PRIVATE <algorithm> <chrono> <filesystem> <functional> <map> <mutex> <ranges>
      <fmt/format.h> ${ARGN})
  endif()
  target_precompile_headers(${target} REUSE_FROM ${group})
endfunction()

# scoria_slow_to_compile(FILE)
# For a file with a large library of headers. It is optimized less, but never left unoptimized: the linker may take its
# copies of std::string's functions for the whole program.
function(scoria_slow_to_compile file)
  set_source_files_properties(${file} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1> SKIP_PRECOMPILE_HEADERS ON)
endfunction()

# scoria_sources(VARIABLE)
# The .cpp files in the calling folder, and in its folder for the target's system: linux/ or windows/.
function(scoria_sources variable)
  string(TOLOWER ${CMAKE_SYSTEM_NAME} system)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp ${system}/*.cpp)
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# scoria_layer(NAME [USES layer...] [LINKS library...])
# Makes the static library scoria_NAME from every .cpp file in and below the calling folder, but for those of other systems.
function(scoria_layer name)
  cmake_parse_arguments(ARG "" "" "USES;LINKS" ${ARGN})
  file(GLOB_RECURSE below CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  list(FILTER below INCLUDE REGEX /)
  list(FILTER below EXCLUDE REGEX "^(linux|windows)/")
  scoria_sources(sources)
  list(APPEND sources ${below})
  add_library(scoria_${name} STATIC ${sources})
  target_include_directories(scoria_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  list(TRANSFORM ARG_USES PREPEND scoria_)
  target_link_libraries(scoria_${name} PUBLIC ${ARG_USES} ${ARG_LINKS} PRIVATE scoria_warnings)
endfunction()
