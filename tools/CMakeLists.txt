add_library(kern_problem STATIC
  problem/buffer.c problem/cases.c problem/inference.c problem/instance.c problem/kernel_check.c
  problem/network.c problem/problem.c problem/reference.c)
target_link_libraries(kern_problem PUBLIC kern m)

if(NOT KERN_BUILD_TOOLS)
  return()
endif()
kern_find(cjson cjson/cJSON.h cjson)
if(NOT TARGET kern_dep_cjson)
  message(WARNING "cJSON is missing, so the kern command is not built. On Debian or Ubuntu: apt install libcjson-dev")
  return()
endif()

add_executable(kern_command
  cli/check.c cli/info.c cli/json.c cli/main.c cli/settings.c cli/tune.c
  bench/bench.c bench/bench_network.c bench/bench_operator.c bench/bench_startup.c bench/bench_threads.c
  bench/layers.c bench/lineup.c bench/measure.c bench/peer.c bench/report.c bench/roofline.c)
set_source_files_properties(bench/roofline.c PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
target_link_libraries(kern_command PRIVATE kern_problem kern_dep_cjson kern_dep_pthreadpool ${CMAKE_DL_LIBS})
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(kern_command PROPERTIES OUTPUT_NAME kern INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
install(TARGETS kern_command)
install(FILES cli/kern.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

if(KERN_BUILD_PEERS AND NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(peers)
endif()
