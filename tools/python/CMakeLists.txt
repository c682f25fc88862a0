# pyproject.toml makes the wheel. Here the build folder gets a package of links, so that scripts and tests can use
# this build with PYTHONPATH=<build folder>/python.
set(package ${PROJECT_BINARY_DIR}/python/libkern)
file(REMOVE_RECURSE ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS libkern/*.py)
foreach(target IN LISTS modules ITEMS ${PROJECT_BINARY_DIR}/lib ${PROJECT_BINARY_DIR}/bin)
  get_filename_component(name ${target} NAME)
  file(CREATE_LINK ${target} ${package}/${name} SYMBOLIC)
endforeach()
