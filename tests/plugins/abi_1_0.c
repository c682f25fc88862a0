/* A plugin of ABI 1.0, which had no pointwise. It spells the layout out itself, so that no change to
 * plugin.h can change what it tests. */
#include <stddef.h>
#include <stdint.h>

static float rmax(size_t n, const float *x) {
  float max = x[0];
  while (n-- > 0) max = x[n] > max || __builtin_isnan(x[n]) ? x[n] : max;
  return max;
}

static const struct kernel {
  size_t struct_size;
  const char *name;
  uint32_t op, types;
  int32_t priority;
  uint32_t flags;
  void (*accepts)(void), (*packed_size)(void), (*pack)(void);
  float (*rmax)(size_t n, const float *x);
  void (*window)(void), (*requantize)(void), (*dwconv)(void);
} kernel = {sizeof kernel, "rmax", 1, .priority = 10000, .rmax = rmax};

static const struct kernel *const kernels[] = {&kernel};

__attribute__((visibility("default"))) const struct {
  size_t struct_size;
  void (*probe)(void);
  size_t kernel_count;
  const struct kernel *const *kernels;
} kern_plugin_entry = {sizeof kern_plugin_entry, NULL, 1, kernels};

__attribute__((used, section(".note.kern"), aligned(4))) static const struct {
  uint32_t owner_size, payload_size, type;
  char owner[8];
  uint32_t major, minor, level, features[2], has_probe;
  char name[32];
} note = {5, 56, 1, "kern", 1, 0, 10000, {0, 0}, 0, "abi_1_0"};
