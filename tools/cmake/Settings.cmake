# What every target of kern is built with. Nothing here reaches a project that includes kern.

if(NOT CMAKE_SYSTEM_NAME MATCHES "^(Linux|Android)$")
  message(FATAL_ERROR "kern runs only on Linux and Android, not on ${CMAKE_SYSTEM_NAME}: it reads its plugins as ELF files")
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF) # also makes x87 round to float on assignment
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
add_compile_options(
  -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
  -ffp-contract=off -fno-fast-math # results are defined to the bit
  $<$<NOT:$<CONFIG:Debug>>:-O2> # kernels are unrolled by hand; -O3 only adds size
  $<$<BOOL:${KERN_WERROR}>:-Werror>)
# Linked with a parent project's -ffast-math or -Ofast, a library would switch flush-to-zero on as it loads.
add_link_options(-O2 -fno-fast-math -fno-unsafe-math-optimizations)
if(KERN_SANITIZE)
  add_compile_options(-g1 -O1 -fsanitize=${KERN_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${KERN_SANITIZE})
endif()

# For code that is not hot. A debugger still unwinds it, by the tables that come with -g.
set(KERN_FOR_SIZE $<$<CONFIG:Release>:-Os> $<$<CONFIG:Release>:-fno-asynchronous-unwind-tables>)

# The compiler knows the target better than CMAKE_SYSTEM_PROCESSOR does, as on a 32-bit system with a 64-bit
# kernel.
include(CheckSymbolExists)
set(KERN_ARCH other)
foreach(arch IN ITEMS x86_64 i386 aarch64 arm)
  check_symbol_exists(__${arch}__ "" KERN_TARGETS_${arch})
  if(KERN_TARGETS_${arch})
    set(KERN_CPU_FAMILY ${arch})
  endif()
endforeach()
check_symbol_exists(__ARM_PCS_VFP "" KERN_HARD_FLOAT)
if(KERN_CPU_FAMILY AND NOT KERN_PORTABLE AND (KERN_HARD_FLOAT OR NOT KERN_TARGETS_arm))
  set(KERN_ARCH ${KERN_CPU_FAMILY})
endif()

# GCC would clear and copy structs with `rep`, which takes longer to start than a small kernel takes to run.
if(KERN_CPU_FAMILY STREQUAL "x86_64")
  add_compile_options($<$<C_COMPILER_ID:GNU>:-mstringop-strategy=libcall>)
  add_compile_options($<$<C_COMPILER_ID:GNU>:-fno-align-jumps>) # that padding buys no speed; loops stay aligned
endif()

# Some x86-64 kernels are written for the GNU assembler. Without it, their C forms serve.
find_program(KERN_GNU_ASSEMBLER as)
if(KERN_ARCH STREQUAL "x86_64" AND CMAKE_SIZEOF_VOID_P EQUAL 8 AND
   (CMAKE_C_COMPILER_ID STREQUAL "GNU" OR (KERN_GNU_ASSEMBLER AND NOT CMAKE_CROSSCOMPILING)))
  set(KERN_ASSEMBLY ON)
  add_compile_definitions(KERN_ASSEMBLY)
endif()
