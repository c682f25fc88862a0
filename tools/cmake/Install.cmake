# Every installed file finds the others by a relative path, so the tree may be moved.
include(CMakePackageConfigHelpers)

# A wheel holds the components `runtime` and `headers`.
install(TARGETS kern EXPORT kern LIBRARY COMPONENT runtime NAMELINK_COMPONENT Unspecified)
install(DIRECTORY include/kern DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} COMPONENT headers)
if(PROJECT_IS_TOP_LEVEL)
  # Laid out as in the source tree, so that the links between them hold.
  install(FILES LICENSE README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
  install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright) # Debian's name for it
  install(DIRECTORY docs include DESTINATION ${CMAKE_INSTALL_DOCDIR})
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/kern)
export(EXPORT kern NAMESPACE kern:: FILE kern-config.cmake) # so that a build folder can stand in for an installation
install(EXPORT kern NAMESPACE kern:: FILE kern-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(${PROJECT_BINARY_DIR}/kern-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/kern-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(tools/cmake/kern.pc.in kern.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/kern.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB TGZ)
  set(CPACK_PACKAGE_CONTACT "The kern maintainers" CACHE STRING "The packages' maintainer")
  set(CPACK_PACKAGE_DESCRIPTION "Whole .tflite and ONNX models, convolution, maximum, windowing and requantization,
with a stable C ABI and a plugin for each instruction set.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES "/\\\\.git/" "/build[^/]*/")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libs)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # CPack's own shlibs generator would complain of every plugin.
  file(WRITE ${PROJECT_BINARY_DIR}/deb/shlibs "libkern 1 kern (>= ${PROJECT_VERSION})\n")
  file(WRITE ${PROJECT_BINARY_DIR}/deb/triggers "activate-noawait ldconfig\n")
  set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/deb/shlibs ${PROJECT_BINARY_DIR}/deb/triggers)
  set(CPACK_KERN_LIBDIR ${CMAKE_INSTALL_LIBDIR})
  set(CPACK_KERN_DOCDIR ${CMAKE_INSTALL_DOCDIR})
  set(CPACK_KERN_OBJDUMP ${CMAKE_OBJDUMP})
  foreach(name IN LISTS KERN_MEDIA ITEMS cjson cpuinfo pthreadpool)
    list(APPEND CPACK_KERN_DEPENDENCIES ${KERN_${name}_LIBRARY})
  endforeach()
  set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/BundleDependencies.cmake)
  include(CPack)
endif()
