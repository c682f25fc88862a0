# Run by CPack before it makes a package. A tarball cannot ask for other packages, so it carries the libraries that
# kern needs, each under its soname, and their licences where the system keeps them as Debian does.
if(NOT CPACK_GENERATOR STREQUAL "TGZ" OR NOT EXISTS ${CPACK_TEMPORARY_DIRECTORY}/${CPACK_KERN_LIBDIR}/libkern.so)
  return()
endif()
foreach(library IN LISTS CPACK_KERN_DEPENDENCIES)
  execute_process(COMMAND ${CPACK_KERN_OBJDUMP} -p ${library} OUTPUT_VARIABLE headers ERROR_QUIET)
  if(NOT headers MATCHES "SONAME +((lib[a-z0-9]+)\\.so\\.?([0-9]*)[^\n]*)")
    continue() # it is linked statically, or was not found
  endif()
  # The package may be libpng16-16, or libjpeg62-turbo.
  file(GLOB licence /usr/share/doc/${CMAKE_MATCH_2}${CMAKE_MATCH_3}*/copyright /usr/share/doc/${CMAKE_MATCH_2}-${CMAKE_MATCH_3}*/copyright)
  list(POP_FRONT licence first_licence)
  configure_file(${library} ${CPACK_TEMPORARY_DIRECTORY}/${CPACK_KERN_LIBDIR}/${CMAKE_MATCH_1} COPYONLY)
  if(first_licence)
    configure_file(${first_licence} ${CPACK_TEMPORARY_DIRECTORY}/${CPACK_KERN_DOCDIR}/licenses/${CMAKE_MATCH_2} COPYONLY)
  endif()
endforeach()
