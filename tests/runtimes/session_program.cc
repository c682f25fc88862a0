// A program on ONNX Runtime's C++ interface, for the model of onnx_models.session_model. It prints what it sees.
#include <onnxruntime_cxx_api.h>

#include <iostream>

static void print_form(const std::string &name, const Ort::TypeInfo &info) {
  const auto form = info.GetTensorTypeAndShapeInfo();
  std::cout << name << " of kind " << info.GetONNXType() << " and type " << form.GetElementType();
  for (size_t axis = 0; axis < form.GetDimensionsCount(); axis++)
    std::cout << ", " << form.GetShape()[axis] << " " << form.GetSymbolicDimensions()[axis];
  std::cout << "\n";
}

static void print_value(const std::string &name, const Ort::Value &value) {
  print_form(name, value.GetTypeInfo());
  std::cout << name;
  for (size_t i = 0; i < value.GetTensorTypeAndShapeInfo().GetElementCount(); i++)
    std::cout << " " << value.GetTensorData<float>()[i];
  std::cout << " on " << value.GetTensorMemoryInfo().GetAllocatorName() << "\n";
}

template <typename Call> static void print_failure(Call call) {
  try {
    call();
  } catch (const Ort::Exception &failure) {
    std::cout << "failed with code " << failure.GetOrtErrorCode() << "\n";
  }
}

static void describe(const Ort::Session &session) {
  print_form(session.GetInputNames()[0], session.GetInputTypeInfo(0));
  for (size_t i = 0; i < session.GetOutputCount(); i++) print_form(session.GetOutputNames()[i], session.GetOutputTypeInfo(i));
  for (size_t i = 0; i < session.GetOverridableInitializerCount(); i++)
    print_form(session.GetOverridableInitializerNames()[i], session.GetOverridableInitializerTypeInfo(i));
  Ort::AllocatorWithDefaultOptions allocator;
  const auto metadata = session.GetModelMetadata();
  std::cout << metadata.GetGraphNameAllocated(allocator).get() << " " << metadata.GetVersion() << " "
            << metadata.GetCustomMetadataMapKeysAllocated(allocator).size() << " "
            << metadata.LookupCustomMetadataMapAllocated("rate", allocator).get() << "\n";
}

int main(int, char **argv) {
  Ort::Env env(ORT_LOGGING_LEVEL_FATAL, "program");
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1).SetInterOpNumThreads(1).DisableCpuMemArena().AddConfigEntry("mine", "too");
  std::cout << options.Clone().GetConfigEntry("mine") << " " << Ort::GetAvailableProviders().back() << "\n";
  Ort::Session session(env, argv[1], options);
  describe(session);

  float numbers[] = {1, 2, 3, 4};
  const int64_t shape[] = {2, 2};
  const auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  const Ort::Value inputs[] = {Ort::Value::CreateTensor(memory, numbers, 4, shape, 2),
                               Ort::Value::CreateTensor(memory, numbers + 2, 2, shape, 1)};
  const char *input_names[] = {"x", "bias"}, *output_names[] = {"y", "total"};
  Ort::RunOptions run;
  for (size_t count : {1, 2})
    for (const auto &y : session.Run(run, input_names, inputs, count, output_names, 2)) print_value("y", y);

  Ort::IoBinding binding(session);
  binding.BindInput("x", inputs[0]);
  binding.BindOutput("total", memory);
  binding.BindOutput("y", Ort::Value::CreateTensor<float>(Ort::AllocatorWithDefaultOptions(), shape, 2));
  session.Run(run, binding);
  for (size_t i = 0; i < 2; i++) print_value(binding.GetOutputNames()[i], binding.GetOutputValues()[i]);

  print_failure([&] { session.Run(run, input_names, inputs + 1, 1, output_names, 1); });
  print_failure([&] { session.Run(run.SetTerminate(), input_names, inputs, 1, output_names, 1); });
  print_failure([&] { Ort::Session(env, "absent.onnx", options); });
  print_failure([&] { Ort::Session(env, "no model", 8, options); });
}
