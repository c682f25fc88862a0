# cmake -S . -B build -DCMAKE_PREFIX_PATH=<where kern is installed> && cmake --build build
cmake_minimum_required(VERSION 3.21)
project(kern_examples C CXX)
set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 11)
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON) # so that kern's header is held to these standards too
find_package(kern 1 REQUIRED)

foreach(source IN ITEMS rmax.c window.c requantize.c dwconv.c conv.c pointwise.c model.c detect.c voice.c stream.c layer.cpp)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE kern::kern)
endforeach()
target_link_libraries(stream PRIVATE m)
set_target_properties(voice PROPERTIES C_STANDARD 11) # for its atomics

# A plugin needs kern's headers, and links to nothing of it.
add_library(kern_example MODULE plugin.c)
add_library(kern_wide MODULE product_plugin.c)
foreach(plugin IN ITEMS kern_example kern_wide)
  target_include_directories(${plugin} PRIVATE $<TARGET_PROPERTY:kern::kern,INTERFACE_INCLUDE_DIRECTORIES>)
endforeach()
