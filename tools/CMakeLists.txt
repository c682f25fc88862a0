file(GLOB_RECURSE testkit_sources CONFIGURE_DEPENDS testkit/*.c)
add_library(kern_testkit STATIC ${testkit_sources})
target_include_directories(kern_testkit PUBLIC .)
target_link_libraries(kern_testkit PUBLIC kern m)

add_subdirectory(runtimes)

if(KERN_HAS_COMMAND)
  add_subdirectory(cli)
endif()
