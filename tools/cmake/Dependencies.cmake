# Finds what kern is built with, before anything is compiled, so that one message can name all that is missing.

# Defines kern_dep_<name> if both the header and the library are found. Otherwise it adds the Debian package, if one
# follows, to the list `missing`.
function(kern_find name header library)
  find_path(KERN_${name}_INCLUDE ${header})
  find_library(KERN_${name}_LIBRARY ${library})
  if(KERN_${name}_INCLUDE AND KERN_${name}_LIBRARY)
    add_library(kern_dep_${name} UNKNOWN IMPORTED GLOBAL)
    set_target_properties(kern_dep_${name} PROPERTIES
      IMPORTED_LOCATION ${KERN_${name}_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${KERN_${name}_INCLUDE})
  else()
    set(missing ${missing} ${ARGN} PARENT_SCOPE)
  endif()
endfunction()

set(missing)
find_package(Threads REQUIRED)
kern_find(pthreadpool pthreadpool.h pthreadpool libpthreadpool-dev)
kern_find(nanopb pb_decode.h libprotobuf-nanopb.a libnanopb-dev)
if(KERN_CPU_FAMILY) # cpuinfo knows only x86 and Arm; elsewhere it would print an error
  kern_find(cpuinfo cpuinfo.h cpuinfo libcpuinfo-dev)
endif()
set(missing_for_library ${missing})

set(KERN_COMMAND_LIBRARIES cjson stb png jpeg exif zip sndfile mpg123 samplerate)
if(KERN_BUILD_TOOLS)
  kern_find(cjson cjson/cJSON.h cjson libcjson-dev)
  kern_find(stb stb/stb_image_resize.h stb libstb-dev)
  kern_find(png png.h png libpng-dev)
  kern_find(jpeg jpeglib.h jpeg libjpeg-dev)
  kern_find(exif libexif/exif-data.h exif libexif-dev)
  kern_find(zip zip.h zip libzip-dev)
  kern_find(sndfile sndfile.h sndfile libsndfile1-dev)
  kern_find(mpg123 mpg123.h mpg123 libmpg123-dev)
  kern_find(samplerate samplerate.h samplerate libsamplerate0-dev)
  if(NOT missing)
    set(KERN_HAS_COMMAND ON)
  endif()
endif()

if(SKBUILD OR (KERN_BUILD_TOOLS AND NOT CMAKE_CROSSCOMPILING AND NOT KERN_SANITIZE))
  find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
  if(Python_FOUND)
    set(KERN_HAS_PYTHON ON)
  elseif(SKBUILD)
    list(APPEND missing python3-dev)
  endif()
endif()

# pip hides warnings, so there nothing may be left out unasked.
list(JOIN missing " " packages)
if(missing_for_library OR (missing AND SKBUILD))
  message(FATAL_ERROR "kern needs libraries that are missing. On Debian or Ubuntu:\n  sudo apt install ${packages}")
elseif(missing)
  message(WARNING "The kern command is not built, since libraries are missing. On Debian or Ubuntu:\n  sudo apt install ${packages}")
endif()
