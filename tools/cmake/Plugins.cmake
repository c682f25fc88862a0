# Builds a plugin from its list in plugins/isa/. plugins/isa/plugin.c describes the lists.

# Sets `sources` and `half_width_sources` to the files that a list names.
function(kern_read_plugin_list list)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${list})
  file(READ ${list} text)
  if(KERN_ASSEMBLY)
    string(REGEX REPLACE "(#ifdef KERN_ASSEMBLY[^#]*)#else[^#]*" "\\1" text "${text}")
  else()
    string(REGEX REPLACE "#ifdef KERN_ASSEMBLY[^#]*" "" text "${text}")
  endif()
  string(REGEX MATCHALL "[a-z0-9_/]+\\.c\"" whole "${text}")
  string(REGEX MATCHALL "HALF_WIDTH\\(\"[a-z0-9_/]+\\.c\"" half "${text}")
  foreach(files IN ITEMS whole half)
    list(REMOVE_DUPLICATES ${files})
    list(TRANSFORM ${files} REPLACE "^(HALF_WIDTH..)?(.+)\"$" "${PROJECT_SOURCE_DIR}/plugins/\\2")
  endforeach()
  set(sources ${whole} PARENT_SCOPE)
  set(half_width_sources ${half} PARENT_SCOPE)
endfunction()

# The C compiler drives the assembler, so that no second toolchain has to be set up.
function(kern_add_assembly_beside target source)
  string(REGEX REPLACE "\\.c$" ".S" assembly ${source})
  if(EXISTS ${assembly})
    target_sources(${target} PRIVATE ${assembly})
    set_source_files_properties(${assembly} PROPERTIES LANGUAGE C
      COMPILE_OPTIONS "-xassembler-with-cpp;$<$<C_COMPILER_ID:Clang>:-fno-integrated-as;-Qunused-arguments>")
  endif()
endfunction()

# Builds <folder>/libkern_<name>.so. The remaining arguments are compiler flags.
function(kern_compile_plugin target name folder)
  set(root ${PROJECT_SOURCE_DIR}/plugins)
  kern_read_plugin_list(${root}/isa/${name}.h)
  add_library(${target} MODULE ${root}/isa/plugin.c ${root}/dwconv/view.c ${sources})
  set(parts ${target})
  foreach(source IN LISTS sources)
    kern_add_assembly_beside(${target} ${source})
  endforeach()
  if(half_width_sources)
    add_library(${target}_half OBJECT ${half_width_sources})
    target_compile_definitions(${target}_half PRIVATE SIMD_HALF_WIDTH)
    target_link_libraries(${target} PRIVATE ${target}_half)
    list(APPEND parts ${target}_half)
  endif()
  string(TOUPPER ${name} level)
  foreach(part IN LISTS parts)
    target_include_directories(${part} PRIVATE ${PROJECT_SOURCE_DIR}/include ${root})
    target_compile_definitions(${part} PRIVATE PLUGIN_LEVEL=KERN_LEVEL_${level} PLUGIN_LIST="isa/${name}.h"
      $<$<OR:$<CONFIG:Debug>,$<BOOL:${KERN_SANITIZE}>>:SIMD_COMPACT>)
    target_compile_options(${part} PRIVATE ${ARGN} -ffunction-sections -fdata-sections
      -fno-strict-aliasing # kernels view the same memory as several vector types
      $<$<C_COMPILER_ID:GNU>:-fno-tree-slsr> # it would undo the indexed addressing of the tiles
      $<$<C_COMPILER_ID:Clang>:-Wno-pass-failed>)
  endforeach()
  target_link_options(${target} PRIVATE LINKER:--gc-sections)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME kern_${name} LIBRARY_OUTPUT_DIRECTORY ${folder})
endfunction()

function(kern_add_plugin name)
  kern_compile_plugin(kern_${name} ${name} ${PROJECT_BINARY_DIR}/lib/kern ${ARGN})
  add_dependencies(kern kern_${name})
  install(TARGETS kern_${name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/kern)
endfunction()
