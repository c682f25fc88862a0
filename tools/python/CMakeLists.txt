# pyproject.toml makes the wheel. The build folder also gets a package, of the extension module and links, so that
# scripts and tests can use this build with PYTHONPATH=<build folder>/python.
set(package ${PROJECT_BINARY_DIR}/python/libkern)
file(GLOB sources CONFIGURE_DEPENDS native/*.c)
add_library(kern_python MODULE ${sources})
target_link_libraries(kern_python PRIVATE kern_runtimes_shared Python::Module)
set_target_properties(kern_python PROPERTIES
  PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${package})

# Without a wheel, `kern exec` needs a copy of the package beside its sitecustomize.py.
set(for_exec kern/runtimes/python)
if(SKBUILD)
  set_target_properties(kern_python PROPERTIES INSTALL_RPATH $ORIGIN/lib)
  install(TARGETS kern_python DESTINATION . COMPONENT runtime)
else()
  set_target_properties(kern_python PROPERTIES INSTALL_RPATH $ORIGIN/../../../..)
  install(TARGETS kern_python DESTINATION ${CMAKE_INSTALL_LIBDIR}/${for_exec}/libkern)
  install(DIRECTORY libkern DESTINATION ${CMAKE_INSTALL_LIBDIR}/${for_exec} PATTERN __pycache__ EXCLUDE)
endif()

file(GLOB old_links ${package}/*.py)
file(REMOVE ${old_links} ${package}/bin ${package}/include ${package}/onnxruntime)
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS libkern/*.py)
foreach(target IN LISTS modules ITEMS ${CMAKE_CURRENT_SOURCE_DIR}/libkern/onnxruntime ${PROJECT_BINARY_DIR}/bin
               ${PROJECT_SOURCE_DIR}/include)
  get_filename_component(name ${target} NAME)
  file(CREATE_LINK ${target} ${package}/${name} SYMBOLIC)
endforeach()
file(CREATE_LINK ${package} ${PROJECT_BINARY_DIR}/lib/${for_exec}/libkern SYMBOLIC)
