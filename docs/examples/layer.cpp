// A strided layer from C++, on all cores, with weights as PyTorch stores them.
#include <kern/kern.h>

#include <iostream>
#include <memory>
#include <stdexcept>
#include <vector>

static void check(kern_status status) {
  if (status != KERN_OK) throw std::runtime_error(kern_last_error());
}

int main() try {
  const size_t side = 112, channels = 32;
  const std::vector<float> weights(channels * 3 * 3, 1), input(side * side * channels, 1);

  kern_context_options options{};
  options.struct_size = sizeof options;
  options.threads = KERN_THREADS_AUTO;
  kern_context *ctx = nullptr;
  check(kern_context_create(&options, &ctx));
  const std::shared_ptr<kern_context> ctx_owner(ctx, kern_context_destroy);

  kern_dwconv_desc desc{};
  desc.struct_size = sizeof desc;
  desc.channels = channels;
  desc.kernel_height = desc.kernel_width = 3;
  desc.stride_height = desc.stride_width = 2;
  desc.pad_top = desc.pad_left = desc.pad_bottom = desc.pad_right = 1;
  desc.weight_layout = KERN_WEIGHTS_CHW;
  desc.weights = weights.data();
  kern_dwconv *op = nullptr;
  check(kern_dwconv_create(ctx, &desc, &op));
  const std::shared_ptr<kern_dwconv> op_owner(op, kern_dwconv_destroy);

  size_t height = 0, width = 0;
  check(kern_dwconv_output_size(op, side, side, &height, &width));
  std::vector<float> output(height * width * channels);
  check(kern_dwconv_run(op, 1, side, side, input.data(), output.data()));
  std::cout << height << 'x' << width << ", centre " << output[(height / 2 * width + width / 2) * channels]
            << '\n';
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
