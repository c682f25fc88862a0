# What the command shares with its modules in media/.
set(base_sources fail.c installation.c replace_file.c model/media.c model/picture.c model/sound.c)
add_library(kern_command_base STATIC ${base_sources})
target_compile_definitions(kern_command_base PRIVATE KERN_MEDIA_PACKAGES=${KERN_MEDIA_PACKAGES})
target_link_libraries(kern_command_base PUBLIC kern_testkit ${CMAKE_DL_LIBS})
# An RPATH, unlike a RUNPATH, also finds what the libraries that a tarball carries need in turn.
target_link_options(kern_command_base INTERFACE LINKER:--disable-new-dtags)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c bench/*.c model/*.c)
list(REMOVE_ITEM sources ${base_sources})
add_executable(kern_command ${sources})
set_source_files_properties(bench/roofline.c PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
target_link_libraries(kern_command PRIVATE kern_command_base kern_dep_cjson Threads::Threads)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(kern_command PROPERTIES OUTPUT_NAME kern INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
install(TARGETS kern_command COMPONENT runtime)
install(FILES kern.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

foreach(name IN LISTS KERN_MEDIA)
  add_library(kern_media_${name} MODULE media/${name}.c)
  target_link_libraries(kern_media_${name} PRIVATE kern_command_base kern_dep_${name})
  set_target_properties(kern_media_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/kern/media INSTALL_RPATH $ORIGIN/../..)
  install(TARGETS kern_media_${name} DESTINATION ${CMAKE_INSTALL_LIBDIR}/kern/media COMPONENT runtime)
  add_dependencies(kern_command kern_media_${name})
endforeach()

if(KERN_BUILD_PEERS AND NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(peers)
endif()
