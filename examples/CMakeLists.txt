# A project of its own, for an installed scoria. scoria's tests also build it as a part of theirs.
cmake_minimum_required(VERSION 3.25)
project(scoria_examples LANGUAGES CXX)

if(NOT TARGET scoria::scoria)
  find_package(scoria REQUIRED)
endif()
find_package(Threads REQUIRED)

foreach(name chat greedy tensors)
  add_executable(example_${name} ${name}.cpp)
  target_link_libraries(example_${name} PRIVATE scoria::scoria Threads::Threads)
endforeach()
