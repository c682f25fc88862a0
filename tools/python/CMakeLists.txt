# pyproject.toml makes the wheel. The build folder also gets a package, of the extension module and links, so that
# scripts and tests can use this build with PYTHONPATH=<build folder>/python.
set(package ${PROJECT_BINARY_DIR}/python/libkern)
file(GLOB sources CONFIGURE_DEPENDS native/*.c)
add_library(kern_python MODULE ${sources})
target_link_libraries(kern_python PRIVATE kern Python::Module)
set_target_properties(kern_python PROPERTIES
  PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH "$ORIGIN/lib")
if(SKBUILD)
  install(TARGETS kern_python DESTINATION . COMPONENT runtime)
endif()

file(GLOB old_links ${package}/*.py)
file(REMOVE ${old_links} ${package}/bin)
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS libkern/*.py)
foreach(target IN LISTS modules ITEMS ${PROJECT_BINARY_DIR}/bin)
  get_filename_component(name ${target} NAME)
  file(CREATE_LINK ${target} ${package}/${name} SYMBOLIC)
endforeach()
