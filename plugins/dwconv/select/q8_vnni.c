/* Chooses among the AVX-512 VNNI kernels on quads: by the shape, and then whether to prefetch. */
#include "dwconv/select/selector.h"
#include "simd/integer.h"

extern const kern_kernel dwconv_q8_quads_3x3, dwconv_q8_quads_3x3_streamed, dwconv_q8_quads_5x5,
    dwconv_q8_quads_5x5_streamed, dwconv_q8_quads_tall, dwconv_q8_quads_tall_streamed, dwconv_q8_picked;

enum { FAR_BYTES = 4 << 20 }; /* of input; measured on Zen 4 */

typedef struct {
  const kern_kernel *warm, *streamed;
} algorithm;

/* The two that keep their quads in registers are faster where they can be used. */
static algorithm algorithm_for(const kern_shape *shape) {
  if (dwconv_q8_quads_3x3.accepts(shape))
    return (algorithm){&dwconv_q8_quads_3x3, &dwconv_q8_quads_3x3_streamed};
  if (dwconv_q8_quads_5x5.accepts(shape))
    return (algorithm){&dwconv_q8_quads_5x5, &dwconv_q8_quads_5x5_streamed};
  return (algorithm){&dwconv_q8_quads_tall, &dwconv_q8_quads_tall_streamed};
}

static kern_path select_path(const kern_dwconv_args *args, const kern_machine *m, bool cold) {
  const view v = first_view(args);
  const algorithm a = algorithm_for(args->shape);
  if (cold) return (kern_path){a.streamed, IS_IN_MEMORY};
  const bool is_far = has_fast_l3(m) ? input_span(&v) >= FAR_BYTES : spills_to_slow_l3(args, m);
  return is_far ? (kern_path){a.streamed, EXCEEDS_L2} : (kern_path){a.warm, IS_CACHED};
}

/* Measured on Zen 4. */
static const char *declines(const kern_shape *s, const kern_machine *m) {
  (void)m;
  const kern_kernel *kernel = algorithm_for(s).warm;
  if (s->output_channels <= 8 ||
      (kernel == &dwconv_q8_quads_3x3 ? s->output_channels == 16 : dwconv_q8_picked.accepts(s)))
    return "Wider vectors would leave too many lanes empty on so few channels.";
  if (kernel == &dwconv_q8_quads_tall && (s->kernel_height + view_stride(s)) % 4 == 1)
    return "Quads of rows would leave three quarters of the last one empty at this height.";
  return NULL;
}

#define PACKER(shape) (algorithm_for(shape).warm)
SELECTOR(dwconv_q8_quads, RANK_SPECIAL, Q_TYPES, 0, PACKER, declines, select_path);
