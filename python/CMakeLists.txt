# The module scoria._core. The build folder gets a whole package, python/scoria, which links to the sources.
find_package(Python 3.9 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind 2.12 REQUIRED CONFIG)

# Debian's pyconfig.h includes one from /usr/include, where a compiler with a sysroot of its own does not look.
if(SKBUILD)
  add_compile_options("SHELL:-idirafter /usr/include")
endif()

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(scoria_python STABLE_ABI PROTECT_STACK NB_SUPPRESS_WARNINGS NB_DOMAIN scoria ${sources})
target_link_libraries(scoria_python PRIVATE scoria::scoria scoria_warnings)
add_dependencies(scoria_python scoria)

set(package ${CMAKE_CURRENT_BINARY_DIR}/scoria)
set_target_properties(scoria_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package}/_bundle/bin)
file(CREATE_LINK ${PROJECT_BINARY_DIR}/scoria ${package}/_bundle/bin/scoria SYMBOLIC)
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/scoria scoria/*.py scoria/*.pyi scoria/py.typed)
foreach(file ${files})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/scoria/${file} ${package}/${file} SYMBOLIC)
endforeach()

if(SKBUILD)
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND
    [[${Python_EXECUTABLE}]] [[${PROJECT_SOURCE_DIR}/tools/wheel_bundle.py]] [[${PROJECT_BINARY_DIR}]]
    [[$<TARGET_FILE:scoria_python>]] [[$<TARGET_SONAME_FILE:scoria::scoria>]] \"\${CMAKE_INSTALL_PREFIX}/scoria\")"
    COMPONENT python)
endif()
