kern_find(cmocka cmocka.h cmocka)
if(NOT TARGET kern_dep_cmocka)
  message(STATUS "cmocka is missing, so the tests are not built")
  return()
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(fixtures ${CMAKE_CURRENT_BINARY_DIR}/fixtures)

# Plugins for the loader and `kern check` to meet. Their flaws are for guard pages to catch, not sanitizers.
function(kern_add_fixture name source)
  add_library(fixture_${name} MODULE core/dispatch/fixtures/${source})
  target_include_directories(fixture_${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_compile_definitions(fixture_${name} PRIVATE NAME="${name}" IS_${name})
  target_compile_options(fixture_${name} PRIVATE -fno-sanitize=all)
  set_target_properties(fixture_${name} PROPERTIES
    OUTPUT_NAME kern_${name} LIBRARY_OUTPUT_DIRECTORY ${fixtures} SKIP_BUILD_RPATH ON)
endfunction()

foreach(name IN ITEMS good same_name no_plugin missing_dependency newer_major newer_minor trapping unknown_feature
                      probe_yes probe_no no_function null_kernel twin_kernels stray_alias flushing wrong)
  kern_add_fixture(${name} fixture.c)
endforeach()
foreach(name IN ITEMS selecting narrow scratch product)
  kern_add_fixture(${name} ${name}.c)
endforeach()
add_library(kern_test_absent SHARED core/dispatch/fixtures/absent.c)
set_target_properties(kern_test_absent PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/absent)
target_link_libraries(fixture_missing_dependency PRIVATE kern_test_absent)

add_library(test_support STATIC support/support.c support/models.c)
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC FIXTURE_FOLDER="${fixtures}"
  MODEL_FIXTURE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/core/model/fixtures"
  TRAINED_MODEL_FOLDER="${PROJECT_SOURCE_DIR}/../shared/models")
target_link_libraries(test_support PUBLIC kern_testkit kern_dep_cmocka Threads::Threads ${CMAKE_DL_LIBS})
find_package(Threads REQUIRED)

# Each test_<name>.c is a program and a test of that name.
file(GLOB_RECURSE programs CONFIGURE_DEPENDS test_*.c)
list(FILTER programs EXCLUDE REGEX "test_unload\\.c$")
if(KERN_SANITIZE) # sanitizers bring their own allocator, stack frames and address space
  list(FILTER programs EXCLUDE REGEX "test_(limits|memory|model_memory|shortage)\\.c$")
endif()
foreach(source IN LISTS programs)
  string(REGEX REPLACE ".*/test_(.+)\\.c$" "\\1" name ${source})
  add_executable(test_${name} ${source})
  target_link_libraries(test_${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND test_${name})
endforeach()
if(NOT KERN_SANITIZE)
  foreach(name IN ITEMS memory model_memory)
    target_sources(test_${name} PRIVATE support/allocator.c)
  endforeach()
endif()
foreach(name IN ITEMS onnxruntime onnxruntime_misuse)
  target_link_libraries(test_${name} PRIVATE kern_onnxruntime)
endforeach()
target_link_libraries(test_litert PRIVATE kern_tensorflowlite_c)
target_sources(test_cgroup PRIVATE ${PROJECT_SOURCE_DIR}/core/machine/cores.c ${PROJECT_SOURCE_DIR}/core/machine/system.c)
target_sources(test_traits PRIVATE ${PROJECT_SOURCE_DIR}/core/machine/traits.c)
target_sources(test_features PRIVATE ${PROJECT_SOURCE_DIR}/core/machine/features.c)
foreach(name IN ITEMS cgroup features traits)
  target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/core)
endforeach()

target_compile_definitions(test_data PRIVATE DEFAULT_DATA_FOLDER="${PROJECT_SOURCE_DIR}/../shared/data" SKIP_STATUS=77)
set_tests_properties(data PROPERTIES SKIP_RETURN_CODE 77)
# These replace functions of the libraries that kern uses.
set_target_properties(test_no_cpuinfo test_other_libraries PROPERTIES ENABLE_EXPORTS ON)

add_executable(test_unload core/dispatch/test_unload.c)
target_include_directories(test_unload PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(test_unload PRIVATE LIBRARY_PATH="$<TARGET_FILE:kern>")
target_link_libraries(test_unload PRIVATE kern_dep_cmocka ${CMAKE_DL_LIBS})
add_test(NAME unload COMMAND test_unload)

# The longest test starts first, so that it does not run on alone at the end.
set_tests_properties(kernels PROPERTIES COST 100)

# The plugins that a test machine may lack, once more, on SIMDe. Found first, they stand in for the real ones.
# Guard pages watch them. Sanitizers would double the time that they take, for source that AVX2 mostly shares.
if(KERN_BUILD_EMULATED AND KERN_ARCH STREQUAL "x86_64")
  set(emulated ${CMAKE_CURRENT_BINARY_DIR}/emulated)
  foreach(name IN ITEMS avxvnni avx512 avx512vnni)
    kern_compile_plugin(emulated_${name} ${name} ${emulated} -O1 -DSIMD_COMPACT -Wno-psabi
      -flax-vector-conversions "SHELL:-include ${CMAKE_CURRENT_SOURCE_DIR}/plugins/emulated/avx512.h")
    target_link_libraries(emulated_${name} PRIVATE m)
    set_target_properties(emulated_${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endforeach()
  foreach(name IN ITEMS conv data dispatch dwconv few_channels functions kernel_names kernels models paths streaming ties
                        winograd)
    add_test(NAME emulated_${name} COMMAND test_${name})
    set_tests_properties(emulated_${name} PROPERTIES SKIP_RETURN_CODE 77
      ENVIRONMENT "KERN_PLUGIN_PATH=${emulated};KERN_TEST_ONLY=avx512,avxvnni;KERN_TEST_CASES=100")
  endforeach()
endif()

if(KERN_ARCH STREQUAL "arm")
  add_library(announce_dot MODULE plugins/emulated/announce_dot.c)
endif()

find_package(Python3 COMPONENTS Interpreter)
if(TARGET kern_command AND Python3_FOUND AND NOT CMAKE_CROSSCOMPILING AND NOT KERN_SANITIZE)
  foreach(name IN ITEMS command exec model_commands)
    add_test(NAME ${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/tools/test_${name}.py)
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "KERN_BUILD=${PROJECT_BINARY_DIR}")
  endforeach()
endif()

# A script compiles this with flags of its own. Here it gets the warnings and the linters.
add_library(script_sources OBJECT releases/layers.c)
target_link_libraries(script_sources PRIVATE kern)

if(KERN_BUILD_FUZZERS)
  add_subdirectory(fuzz)
endif()
