find_package(OpenSSL 3 REQUIRED COMPONENTS Crypto SSL)
find_package(prometheus-cpp REQUIRED CONFIG)
# Its CMake config would turn on whichever compressions its packager had, and compressing delays a stream.
find_path(HTTPLIB_INCLUDE_DIR httplib.h REQUIRED)

scoria_layer(server USES api LINKS OpenSSL::SSL prometheus-cpp::core)
scoria_share_headers(scoria_server scoria_headers)
if(WIN32)
  target_link_libraries(scoria_server PUBLIC crypt32 ws2_32)
endif()
target_include_directories(scoria_server SYSTEM PRIVATE ${HTTPLIB_INCLUDE_DIR})
# cpp-httplib takes far longer to optimize than its share of a request is worth.
set_source_files_properties(http.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS openapi.json)
file(READ openapi.json openapi)
string(CONFIGURE "${openapi}" openapi @ONLY)
file(CONFIGURE OUTPUT generated/openapi.inc CONTENT "R\"json(@openapi@)json\"\n" @ONLY)

# The chat page's files, as the rows of a table in web_page.cpp.
set(type.html text/html)
set(type.css text/css)
set(type.js text/javascript)
set(type.svg image/svg+xml)
file(GLOB web_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} web/*.html web/*.css web/*.js web/*.svg)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${web_files})
set(rows "")
foreach(name IN LISTS web_files)
  file(READ ${name} text)
  cmake_path(GET name EXTENSION extension)
  string(REPLACE web/index.html "" path ${name})
  string(APPEND rows "{\"/${path}\", \"${type${extension}}\", R\"web_file(${text})web_file\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/web_files.inc CONTENT "@rows@" @ONLY)

target_include_directories(scoria_server PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
