# A toolchain file for Debian's cross compilers, with the dependencies that tools/scripts/cross unpacks.
# KERN_TRIPLET names the compiler; KERN_DEPENDENCIES is the folder that they were unpacked into.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES KERN_TRIPLET KERN_DEPENDENCIES)
set(CMAKE_SYSTEM_NAME Linux)
string(REGEX MATCH "^[^-]+" CMAKE_SYSTEM_PROCESSOR ${KERN_TRIPLET})
set(CMAKE_C_COMPILER ${KERN_TRIPLET}-gcc)
set(CMAKE_FIND_ROOT_PATH ${KERN_DEPENDENCIES})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)

string(REPLACE i686 i386 qemu_architecture ${CMAKE_SYSTEM_PROCESSOR})
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-${qemu_architecture})
