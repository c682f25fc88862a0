function(kern_add_peer name)
  add_library(kern_peer_${name} MODULE ${name}.c plan.c)
  target_link_libraries(kern_peer_${name} PRIVATE kern_testkit ${ARGN})
  set_target_properties(kern_peer_${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin/peers)
endfunction()

kern_add_peer(baseline ${CMAKE_DL_LIBS})

include(CheckCCompilerFlag)
check_c_compiler_flag(-march=native KERN_HAS_MARCH_NATIVE)
if(KERN_HAS_MARCH_NATIVE)
  kern_add_peer(loops)
  # Compiled so, but not linked so: that would turn on flush-to-zero for the whole process.
  set_source_files_properties(loops.c PROPERTIES COMPILE_OPTIONS "-O3;-march=native;-ffast-math")
endif()

# A peer whose API is not the one written for is left out, so that it cannot break the build.
function(kern_add_library_peer name header library symbol)
  kern_find(${name} ${header} ${library})
  if(TARGET kern_dep_${name})
    set(CMAKE_REQUIRED_LIBRARIES kern_dep_${name})
    check_symbol_exists(${symbol} ${header} KERN_${name}_FITS)
  endif()
  if(KERN_${name}_FITS)
    kern_add_peer(${name} kern_dep_${name} ${ARGN})
  else()
    message(STATUS "The benchmark will not compare with ${name}: it is missing, or has another API")
    unset(KERN_${name}_FITS CACHE)
  endif()
endfunction()

kern_add_library_peer(xnnpack xnnpack.h XNNPACK xnn_create_convolution2d_nhwc_qc8 ${KERN_pthreadpool_LIBRARY})
kern_add_library_peer(onednn dnnl.h dnnl dnnl_memory_get_memory_desc ${CMAKE_DL_LIBS})
