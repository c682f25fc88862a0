# Run by CPack before it makes a package. A tarball cannot ask for other packages, so it carries the libraries that
# kern needs, each under its soname, and their licences where the system keeps them as Debian does.
if(NOT CPACK_GENERATOR STREQUAL "TGZ" OR NOT EXISTS ${CPACK_TEMPORARY_DIRECTORY}/${CPACK_KERN_LIBDIR}/libkern.so)
  return()
endif()
list(FILTER CPACK_KERN_DEPENDENCIES INCLUDE REGEX "\\.so$") # the others are linked statically, or were not found
set(CMAKE_OBJDUMP ${CPACK_KERN_OBJDUMP})
file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${CPACK_KERN_DEPENDENCIES} RESOLVED_DEPENDENCIES_VAR indirect
  PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+|z)\\.so")
foreach(library IN LISTS CPACK_KERN_DEPENDENCIES indirect)
  execute_process(COMMAND ${CPACK_KERN_OBJDUMP} -p ${library} OUTPUT_VARIABLE headers ERROR_QUIET)
  string(REGEX MATCH "SONAME +((lib[A-Za-z0-9]+)\\.so\\.?([0-9]*)[^\n]*)" unused "${headers}")
  # The package may be libpng16-16, libjpeg62-turbo or libflac12. That of libcrypto is libssl.
  string(TOLOWER ${CMAKE_MATCH_2} package)
  string(REPLACE crypto ssl package ${package})
  file(GLOB licence /usr/share/doc/${package}${CMAKE_MATCH_3}*/copyright /usr/share/doc/${package}-${CMAKE_MATCH_3}*/copyright)
  list(POP_FRONT licence first_licence)
  configure_file(${library} ${CPACK_TEMPORARY_DIRECTORY}/${CPACK_KERN_LIBDIR}/${CMAKE_MATCH_1} COPYONLY)
  if(first_licence)
    configure_file(${first_licence} ${CPACK_TEMPORARY_DIRECTORY}/${CPACK_KERN_DOCDIR}/licenses/${CMAKE_MATCH_2} COPYONLY)
  endif()
endforeach()
