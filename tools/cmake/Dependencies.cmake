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

# A library that only `kern run` needs, for some files. The command names the package that would build its module, or
# the one that would load it. Where that has no lasting name, the first stands for it.
macro(kern_find_media name header to_build to_load)
  kern_find(${name} ${header} ${name})
  string(APPEND KERN_MEDIA_PACKAGES "{\"${name}\",\"${to_build}\",\"${to_load}\"},")
  if(TARGET kern_dep_${name})
    list(APPEND KERN_MEDIA ${name})
  else()
    list(APPEND missing_media ${to_build})
  endif()
endmacro()

set(KERN_MEDIA)
set(KERN_MEDIA_PACKAGES)
set(missing_media)
if(KERN_BUILD_TOOLS)
  kern_find(cjson cjson/cJSON.h cjson libcjson-dev)
  kern_find_media(stb stb/stb_image_resize.h libstb-dev libstb0)
  kern_find_media(png png.h libpng-dev libpng16-16)
  kern_find_media(jpeg jpeglib.h libjpeg-dev libjpeg-dev)
  kern_find_media(exif libexif/exif-data.h libexif-dev libexif12)
  kern_find_media(zip zip.h libzip-dev libzip-dev)
  kern_find_media(sndfile sndfile.h libsndfile1-dev libsndfile1)
  kern_find_media(mpg123 mpg123.h libmpg123-dev libmpg123-0)
  kern_find_media(samplerate samplerate.h libsamplerate0-dev libsamplerate0)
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

# pip hides warnings, so there nothing may be left out that would not say so itself.
list(JOIN missing " " packages)
if(missing_for_library OR (missing AND SKBUILD))
  message(FATAL_ERROR "kern needs libraries that are missing. On Debian or Ubuntu:\n  sudo apt install ${packages}")
elseif(missing)
  message(WARNING "The kern command is not built, since libraries are missing. On Debian or Ubuntu:\n  sudo apt install ${packages}")
elseif(missing_media)
  list(JOIN missing_media " " packages)
  message(WARNING "kern run will not read all kinds of file. On Debian or Ubuntu, the others need:\n  sudo apt install ${packages}")
endif()
