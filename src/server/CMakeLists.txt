find_package(OpenSSL 3 REQUIRED COMPONENTS Crypto SSL)
find_package(prometheus-cpp REQUIRED CONFIG)
# Its CMake config would turn on whichever compressions its packager had, and compressing delays a stream.
find_path(HTTPLIB_INCLUDE_DIR httplib.h REQUIRED)

scoria_layer(server USES api LINKS OpenSSL::SSL prometheus-cpp::core)
target_include_directories(scoria_server SYSTEM PRIVATE ${HTTPLIB_INCLUDE_DIR})
# cpp-httplib takes far longer to optimize than its share of a request is worth.
set_source_files_properties(http.cpp PROPERTIES COMPILE_OPTIONS -O0)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS openapi.json)
file(READ openapi.json openapi)
string(CONFIGURE "${openapi}" openapi @ONLY)
file(CONFIGURE OUTPUT generated/openapi.inc CONTENT "R\"json(@openapi@)json\"\n" @ONLY)
target_include_directories(scoria_server PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
