file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
file(GLOB scalar_sources scalar/*.c)
# An object library, so that fuzzers and a few tests can reach the insides.
add_library(kern_core OBJECT ${sources})
set_source_files_properties(${scalar_sources} PROPERTIES COMPILE_OPTIONS "-fno-tree-vectorize;-fno-tree-slp-vectorize")
# These only describe nodes or load plugins, so their size matters more than their speed.
# The few with loops over weights do not.
file(GLOB_RECURSE describing_sources model/formats/*.c model/rewrite/*.c model/compile/*.c model/operators/formula*.c
  model/operators/layers/packing.c model/operators/layers/packing_identity.c model/operators/layers/packing_winograd.c
  model/run/load.c model/run/queries.c dispatch/loader.c dispatch/plugin_*.c dispatch/search.c dispatch/tuning.c)
list(FILTER describing_sources EXCLUDE REGEX "/(constants|program|sparse|tensors|wire)\\.c$")
set_source_files_properties(${describing_sources} PROPERTIES COMPILE_OPTIONS "${KERN_FOR_SIZE}")
target_include_directories(kern_core PUBLIC ${PROJECT_SOURCE_DIR}/include .)
target_compile_options(kern_core PRIVATE -ffunction-sections -fdata-sections)
# A formula that fails by longjmp reads nothing afterwards but its status.
target_compile_options(kern_core PRIVATE $<$<C_COMPILER_ID:GNU>:-Wno-clobbered>)
target_compile_definitions(kern_core PRIVATE KERN_VERSION_STRING="${PROJECT_VERSION}")
target_link_libraries(kern_core PUBLIC kern_dep_pthreadpool kern_dep_nanopb Threads::Threads ${CMAKE_DL_LIBS} m)
if(TARGET kern_dep_cpuinfo)
  target_compile_definitions(kern_core PRIVATE KERN_HAVE_CPUINFO)
  target_link_libraries(kern_core PUBLIC kern_dep_cpuinfo)
endif()

add_library(kern SHARED)
add_library(kern::kern ALIAS kern)
target_link_libraries(kern PRIVATE $<BUILD_INTERFACE:kern_core>)
target_include_directories(kern PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(kern PROPERTIES
  SOVERSION 1 INSTALL_RPATH $ORIGIN # finds dependencies that are shipped beside it
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/libkern.map)
if(NOT SKBUILD) # a wheel cannot hold links, so there the file itself has the soname
  set_target_properties(kern PROPERTIES VERSION ${PROJECT_VERSION})
endif()
# nodelete: cpuinfo cannot free what it allocates, so every real unload would leak.
target_link_options(kern PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/libkern.map LINKER:-z,nodelete LINKER:-Bsymbolic-functions
  LINKER:--gc-sections)
