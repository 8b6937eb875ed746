cmake_minimum_required(VERSION 3.25)
project(scoria VERSION 0.1.0 LANGUAGES CXX)

option(SCORIA_VULKAN "Build the Vulkan back end" ON)
option(SCORIA_TESTS "Build the tests" OFF)
option(SCORIA_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

include(cmake/layers.cmake)

add_subdirectory(src/base)
foreach(layer quant formats graph backends/cpu backends/vulkan models text engine selftest hub api cli)
  if(EXISTS ${PROJECT_SOURCE_DIR}/src/${layer}/CMakeLists.txt AND (SCORIA_VULKAN OR NOT layer STREQUAL backends/vulkan))
    add_subdirectory(src/${layer})
  endif()
endforeach()

if(SCORIA_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
