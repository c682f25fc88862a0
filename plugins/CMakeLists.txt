# Builds <name>/plugin.c and the listed sources into <folder>/libkern_<name>.so. A bare name is in kernels/.
function(kern_compile_plugin target name folder)
  cmake_parse_arguments(PARSE_ARGV 3 plugin "" "" "FLAGS;KERNELS")
  set(here ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  string(TOUPPER ${name} level)
  list(TRANSFORM plugin_KERNELS PREPEND kernels/ REGEX "^[^/]+$")
  list(TRANSFORM plugin_KERNELS REPLACE "(.+)" "${here}/\\1.c")
  add_library(${target} MODULE ${here}/${name}/plugin.c ${plugin_KERNELS})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_compile_definitions(${target} PRIVATE PLUGIN_LEVEL=KERN_LEVEL_${level} $<$<CONFIG:Debug>:SIMD_COMPACT>)
  if(KERN_SANITIZE)
    target_compile_definitions(${target} PRIVATE SIMD_COMPACT)
  endif()
  target_compile_options(${target} PRIVATE ${plugin_FLAGS} -ffunction-sections -fdata-sections
    -fno-strict-aliasing # kernels view the same memory as several vector types
    $<$<C_COMPILER_ID:GNU>:-fno-tree-slsr> # it would undo the indexed addressing of the tiles
    $<$<C_COMPILER_ID:Clang>:-Wno-pass-failed>)
  target_link_options(${target} PRIVATE LINKER:--gc-sections)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME kern_${name} LIBRARY_OUTPUT_DIRECTORY ${folder})
endfunction()

function(kern_add_plugin name)
  kern_compile_plugin(kern_${name} ${name} ${PROJECT_BINARY_DIR}/lib/kern ${ARGN})
  add_dependencies(kern kern_${name})
  install(TARGETS kern_${name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/kern)
endfunction()

set(f32 dwconv_view dwconv_f32 dwconv_f32_3x3 dwconv_f32_row pointwise)
set(q8 dwconv_view dwconv_q8 dwconv_q8_3x3 dwconv_q8_row)
set(dot dwconv_view dwconv_q8_dot dwconv_q8_dot_3x3)
set(everything rmax window requantize ${f32} ${q8})

set_source_files_properties(kernels/dwconv_f32_3x3_in_order.c PROPERTIES COMPILE_OPTIONS -mtune=cortex-a55)
if(KERN_ARCH STREQUAL "x86_64") # measured: GCC then copies and spills less in these tiles
  set_source_files_properties(kernels/dwconv_f32_3x3.c avx512/dwconv_f32_3x3.c
    PROPERTIES COMPILE_OPTIONS $<$<C_COMPILER_ID:GNU>:-fno-tree-coalesce-vars>)
endif()
# On Arm, GCC would hoist loads until the tile spills.
set_source_files_properties(kernels/pointwise.c PROPERTIES COMPILE_OPTIONS $<$<C_COMPILER_ID:GNU>:-fno-schedule-insns>)

if(KERN_CPU_FAMILY STREQUAL "i386")
  set(sse -msse2 -mfpmath=sse) # x87 has no vectors, and would round differently
endif()
kern_add_plugin(vector FLAGS ${sse} -Wno-psabi KERNELS rmax window requantize ${f32} dwconv_q8)

if(KERN_ARCH MATCHES "x86_64|i386")
  kern_add_plugin(sse2 FLAGS ${sse} KERNELS ${everything})
  kern_add_plugin(ssse3 FLAGS ${sse} -mssse3 KERNELS window requantize)
  kern_add_plugin(sse41 FLAGS ${sse} -msse4.1 KERNELS requantize dwconv_view dwconv_q8_3x3 dwconv_q8_row)
  kern_add_plugin(avx FLAGS ${sse} -mavx KERNELS rmax ${f32})
  kern_add_plugin(fma3 FLAGS ${sse} -mavx -mfma -mtune=haswell KERNELS rmax ${f32} dwconv_f32_flat)
  kern_add_plugin(avx2 FLAGS ${sse} -mavx2 -mfma -mtune=haswell KERNELS window requantize ${q8} avx2/dwconv_q8_flat)
endif()

if(KERN_ASSEMBLY)
  target_sources(kern_fma3 PRIVATE fma3/dwconv_f32_3x3_lean.c fma3/tiles.S fma3/dwconv_f32_3x3_strips.c fma3/strips.S)
  target_sources(kern_avx2 PRIVATE avx2/dwconv_q8_3x3_lean.c avx2/sweep.S)
  # The C compiler drives the assembler, so that no second toolchain has to be set up.
  set_source_files_properties(fma3/tiles.S fma3/strips.S avx2/sweep.S PROPERTIES LANGUAGE C
    COMPILE_OPTIONS "-xassembler-with-cpp;$<$<C_COMPILER_ID:Clang>:-fno-integrated-as;-Qunused-arguments>")
endif()

if(KERN_ARCH STREQUAL "x86_64")
  set(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mtune=haswell)
  set(avx512_kernels ${everything} dwconv_f32_columns avx512/dwconv_f32_3x3 avx512/dwconv_f32_3x3_columns
    avx512/dwconv_f32_3x3_strips)
  list(REMOVE_ITEM avx512_kernels dwconv_f32_3x3)
  kern_add_plugin(avx512 FLAGS ${avx512} KERNELS ${avx512_kernels})
  set(avx512vnni_kernels dwconv_view dwconv_q8_3x3 dwconv_q8_row dwconv_q8_dot
    avx512vnni/dwconv_q8_stacked avx512vnni/whole avx512vnni/half)
  kern_add_plugin(avx512vnni FLAGS ${avx512} -mavx512vnni KERNELS ${avx512vnni_kernels})
  set(KERN_avx512_KERNELS ${avx512_kernels} PARENT_SCOPE) # the tests build these again, emulated
  set(KERN_avx512vnni_KERNELS ${avx512vnni_kernels} PARENT_SCOPE)
elseif(KERN_ARCH STREQUAL "aarch64")
  kern_add_plugin(neon FLAGS -flax-vector-conversions KERNELS ${everything} dwconv_f32_3x3_in_order)
  kern_add_plugin(neondot FLAGS -flax-vector-conversions -march=armv8.2-a+dotprod KERNELS ${dot})
elseif(KERN_ARCH STREQUAL "arm")
  set(neon -flax-vector-conversions -marm)
  kern_add_plugin(neon FLAGS ${neon} -march=armv7-a -mfpu=neon KERNELS ${everything})
  kern_add_plugin(neonfma FLAGS ${neon} -march=armv7-a -mfpu=neon-vfpv4 KERNELS ${f32} dwconv_f32_3x3_in_order)
  kern_add_plugin(neondot FLAGS ${neon} -march=armv8.2-a+dotprod -mfpu=neon-fp-armv8 KERNELS ${dot})
endif()
