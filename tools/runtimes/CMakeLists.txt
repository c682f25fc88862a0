# Everything here lands in a folder that no loader searches. `kern exec` finds it beside libkern.so.
set(folder kern/runtimes)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/${folder})

file(GLOB sources CONFIGURE_DEPENDS shared/*.c)
add_library(kern_runtimes_shared STATIC ${sources})
target_include_directories(kern_runtimes_shared PUBLIC ..)
target_link_libraries(kern_runtimes_shared PUBLIC kern Threads::Threads)

function(kern_add_stand_in name source_folder version_script)
  file(GLOB sources CONFIGURE_DEPENDS ${source_folder}/*.c)
  add_library(kern_${name} SHARED ${sources})
  target_link_libraries(kern_${name} PRIVATE kern_runtimes_shared)
  set_target_properties(kern_${name} PROPERTIES
    OUTPUT_NAME ${name} INSTALL_RPATH $ORIGIN/../.. LINK_DEPENDS ${version_script})
  # nodelete: a run in the background may outlast a dlclose, and startup/redirect.c counts on it.
  target_link_options(kern_${name} PRIVATE LINKER:--version-script=${version_script} LINKER:-z,nodelete)
  install(TARGETS kern_${name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/${folder} COMPONENT runtime
    NAMELINK_COMPONENT Unspecified)
endfunction()

# A program asks for ONNX Runtime's symbols at a version that is named after the release that it was linked with.
# Symbols without a version serve them all, but the loader complains unless the library defines that name.
set(newest_onnxruntime 64)
set(versions)
foreach(minor RANGE 1 ${newest_onnxruntime})
  foreach(patch RANGE 9)
    string(APPEND versions "VERS_1.${minor}.${patch} {};\n")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT onnxruntime.map CONTENT "${versions}")
kern_add_stand_in(onnxruntime onnxruntime ${CMAKE_CURRENT_BINARY_DIR}/onnxruntime.map)
set_target_properties(kern_onnxruntime PROPERTIES SOVERSION 1)
target_compile_definitions(kern_onnxruntime PRIVATE KERN_NEWEST_ONNXRUNTIME=${newest_onnxruntime})

kern_add_stand_in(tensorflowlite_c litert ${CMAKE_CURRENT_SOURCE_DIR}/litert/exports.map)

set(CMAKE_REQUIRED_DEFINITIONS -D_GNU_SOURCE)
check_symbol_exists(LAV_CURRENT link.h KERN_LOADER_HAS_AUDITING) # only glibc's does
if(KERN_LOADER_HAS_AUDITING)
  add_library(kern_redirect MODULE startup/redirect.c)
  target_compile_options(kern_redirect PRIVATE -fno-sanitize=all) # it is loaded apart from the program
  target_link_options(kern_redirect PRIVATE -fno-sanitize=all)
  target_link_libraries(kern_redirect PRIVATE ${CMAKE_DL_LIBS})
  install(TARGETS kern_redirect DESTINATION ${CMAKE_INSTALL_LIBDIR}/${folder} COMPONENT runtime)
endif()

configure_file(startup/sitecustomize.py ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/python/sitecustomize.py COPYONLY)
install(FILES startup/sitecustomize.py DESTINATION ${CMAKE_INSTALL_LIBDIR}/${folder}/python COMPONENT runtime)
