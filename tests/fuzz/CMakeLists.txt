# The plugins' many loops would slow the fuzzers and distract them, so plugins are only sanitized.
add_compile_options(-fsanitize=fuzzer-no-link)
foreach(target IN ITEMS kern_core kern_testkit)
  target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link)
endforeach()

# The parsers start from one sound input each.
set(corpus ${CMAKE_CURRENT_BINARY_DIR}/corpus)
file(MAKE_DIRECTORY ${corpus}/plugin_file ${corpus}/descriptors)
file(WRITE ${corpus}/tuning/sound "kern-tuning 1\ncpu any # comment\r\ndwconv f32 8 8 3x3 1x1 1x1 a.b\npointwise 1 2 c.d\nend\n")

foreach(name IN ITEMS plugin_file tuning descriptors)
  add_executable(fuzz_${name} ${name}.c)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_test(NAME fuzz_${name} COMMAND fuzz_${name} -seed=1 -runs=40000 -max_len=32768 ${corpus}/${name})
endforeach()
target_link_libraries(fuzz_plugin_file PRIVATE kern_core)
target_link_libraries(fuzz_tuning PRIVATE kern_core)
target_link_libraries(fuzz_descriptors PRIVATE kern_testkit)
add_custom_command(TARGET fuzz_plugin_file POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:fixture_good> ${corpus}/plugin_file/)

file(GLOB models ../core/model/fixtures/*/model.tflite)
foreach(model IN LISTS models)
  string(MD5 name ${model})
  configure_file(${model} ${corpus}/model/${name} COPYONLY)
endforeach()
file(COPY onnx DESTINATION ${corpus})
add_executable(fuzz_model model.c)
target_link_options(fuzz_model PRIVATE -fsanitize=fuzzer)
target_link_libraries(fuzz_model PRIVATE kern_testkit)
add_test(NAME fuzz_model COMMAND fuzz_model -seed=1 -max_total_time=40 -max_len=131072 ${corpus}/model)
add_test(NAME fuzz_onnx COMMAND fuzz_model -seed=1 -max_total_time=40 -max_len=16384 ${corpus}/onnx)
