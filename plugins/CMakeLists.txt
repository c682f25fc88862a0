include(${PROJECT_SOURCE_DIR}/tools/cmake/Plugins.cmake)
include(CheckCCompilerFlag)

if(KERN_CPU_FAMILY STREQUAL "i386")
  set(sse -msse2 -mfpmath=sse) # x87 has no vectors, and would round differently
endif()
# Beside sse2, which every x86-64 CPU runs, it is never a default. So there it is built for size.
if(KERN_ARCH STREQUAL "x86_64" AND NOT KERN_PLUGINS)
  set(compact -DSIMD_COMPACT ${KERN_FOR_SIZE})
endif()
kern_add_plugin(vector ${sse} -Wno-psabi ${compact})

if(KERN_ARCH MATCHES "x86_64|i386")
  # Few profiles are taken on CPUs this old, so these save the size of their unwind tables.
  set(old ${sse} $<$<CONFIG:Release>:-fno-asynchronous-unwind-tables>)
  kern_add_plugin(sse2 ${old})
  kern_add_plugin(ssse3 ${old} -mssse3)
  kern_add_plugin(sse41 ${old} -msse4.1)
  kern_add_plugin(avx ${old} -mavx)
  kern_add_plugin(fma3 ${sse} -mavx -mfma -mtune=haswell)
  kern_add_plugin(avx2 ${sse} -mavx2 -mfma -mf16c -mtune=haswell)
endif()

if(KERN_ARCH STREQUAL "x86_64")
  check_c_compiler_flag(-mavxvnni KERN_HAS_AVXVNNI) # from GCC 11 and clang 12
  set(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mtune=haswell)
  if(KERN_HAS_AVXVNNI)
    kern_add_plugin(avxvnni -mavx2 -mfma -mf16c -mavxvnni -mtune=haswell)
  endif()
  kern_add_plugin(avx512 ${avx512})
  kern_add_plugin(avx512vnni ${avx512} -mavx512vnni)
elseif(KERN_ARCH STREQUAL "aarch64")
  kern_add_plugin(neon -flax-vector-conversions)
  kern_add_plugin(neondot -flax-vector-conversions -march=armv8.2-a+dotprod)
  check_c_compiler_flag(-march=armv8.2-a+i8mm KERN_HAS_I8MM) # from GCC 10 and clang 11
  if(KERN_HAS_I8MM)
    kern_add_plugin(neoni8mm -flax-vector-conversions -march=armv8.2-a+dotprod+i8mm)
  endif()
elseif(KERN_ARCH STREQUAL "arm")
  set(neon -flax-vector-conversions -marm)
  kern_add_plugin(neon ${neon} -march=armv7-a -mfpu=neon)
  kern_add_plugin(neonfma ${neon} -march=armv7-a -mfpu=neon-vfpv4)
  kern_add_plugin(neondot ${neon} -march=armv8.2-a+dotprod -mfpu=neon-fp-armv8)
endif()

set_source_files_properties(dwconv/f32/3x3_tiles_in_order.c PROPERTIES COMPILE_OPTIONS -mtune=cortex-a55)
if(KERN_ARCH STREQUAL "x86_64") # measured: GCC then copies and spills less in these tiles
  set_source_files_properties(dwconv/f32/3x3_tiles.c PROPERTIES COMPILE_OPTIONS $<$<C_COMPILER_ID:GNU>:-fno-tree-coalesce-vars>)
endif()
# On Arm, GCC would hoist loads until the tile spills.
file(GLOB products product/*.c attention/*.c)
set_source_files_properties(${products} conv/f32.c conv/q8_pairs.c conv/q8_quads.c conv/q8_7_bit.c conv/q8_matrix.c winograd/f32.c winograd/f32_lines.c winograd/f32_tiles.c
  winograd/q8.c PROPERTIES COMPILE_OPTIONS "$<$<C_COMPILER_ID:GNU>:-fno-schedule-insns;-fno-tree-pre>")
