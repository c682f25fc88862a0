# Run by CPack before it makes a package. A tarball cannot ask for other packages, so it carries the libraries that
# kern needs, each under its soname, and their licences.
if(NOT CPACK_GENERATOR STREQUAL "TGZ" OR NOT EXISTS ${CPACK_TEMPORARY_DIRECTORY}/${CPACK_KERN_LIBDIR}/libkern.so)
  return()
endif()
list(FILTER CPACK_KERN_DEPENDENCIES INCLUDE REGEX "\\.so$") # the others are linked statically, or were not found
set(CMAKE_OBJDUMP ${CPACK_KERN_OBJDUMP})
file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${CPACK_KERN_DEPENDENCIES} RESOLVED_DEPENDENCIES_VAR indirect
  PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+|z)\\.so")
set(carried libprotobuf-nanopb.a)
foreach(library IN LISTS CPACK_KERN_DEPENDENCIES indirect)
  execute_process(COMMAND ${CPACK_KERN_OBJDUMP} -p ${library} OUTPUT_VARIABLE headers ERROR_QUIET)
  string(REGEX MATCH "SONAME +([^\n]+)" unused "${headers}")
  configure_file(${library} ${CPACK_TEMPORARY_DIRECTORY}/${CPACK_KERN_LIBDIR}/${CMAKE_MATCH_1} COPYONLY)
  list(APPEND carried ${CMAKE_MATCH_1})
endforeach()
execute_process(RESULT_VARIABLE failure COMMAND ${CMAKE_CURRENT_LIST_DIR}/../scripts/licences
  ${CPACK_TEMPORARY_DIRECTORY}/${CPACK_KERN_DOCDIR}/licenses ${carried})
if(failure)
  message(WARNING "The tarball lacks some of its libraries' licences. Add them before you pass it on.")
endif()
