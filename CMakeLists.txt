cmake_minimum_required(VERSION 3.25)
project(scoria VERSION 0.1.0 LANGUAGES CXX)

option(SCORIA_VULKAN "Build the Vulkan back end" ON)
option(SCORIA_PROGRAM "Build the scoria command, with its server and downloads" ${PROJECT_IS_TOP_LEVEL})
option(SCORIA_INSTALL "Install the library, its headers and the command" ${PROJECT_IS_TOP_LEVEL})
option(SCORIA_PYTHON "Build the Python module" OFF)
option(SCORIA_TESTS "Build the tests" OFF)
option(SCORIA_BENCHMARKS "Build the CPU kernels' benchmarks" OFF)
option(SCORIA_FUZZERS "Build the fuzzers with the tests; needs the preset asan" OFF)
option(SCORIA_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# Without a build type nothing would be optimized, and a model would crawl.
add_compile_options($<$<CONFIG:>:-O2>)

include(cmake/layers.cmake)

set(layers base quant formats graph backends/cpu backends/vulkan models text selftest mpi engine trust quantize api library)
if(SCORIA_PROGRAM OR SCORIA_PYTHON OR SCORIA_TESTS)
  list(APPEND layers hub server cli)
endif()
if(NOT SCORIA_VULKAN)
  list(REMOVE_ITEM layers backends/vulkan)
endif()
foreach(layer ${layers})
  add_subdirectory(src/${layer})
endforeach()

if(CMAKE_BUILD_TYPE STREQUAL Sanitized)
  include(cmake/sanitizers.cmake)
endif()

if(SCORIA_INSTALL)
  include(cmake/install.cmake)
endif()

if(SCORIA_PYTHON)
  add_subdirectory(python)
endif()

if(SCORIA_BENCHMARKS)
  add_subdirectory(bench)
endif()

if(SCORIA_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
