/* Quantized dense convolution on the instructions for dot products of four bytes. */
#include "product/quads.h"

typedef uint8_t stashed;

#include "conv/q8.h"

/* These build on that. */
#include "conv/dynamic.h"
#include "conv/paths.h"
#include "conv/q8_product.h"

#ifdef SIMD_HALF_WIDTH
/* With AVX-512 this file is compiled for 256-bit vectors too. Where a 512-bit vector is computed in two
 * halves, they gain wherever a last half would be empty: a tenth or more, in deep layers with few outputs. */
static const char *declines(const kern_shape *s, const kern_machine *m) {
  enum { FEW_OUTPUTS = 56, DEEP = 64 };
  if (m->traits & KERN_TRAIT_SPARE_SHUFFLES) return "Only the tiles of whole vectors use the spare shuffles.";
  const bool saves_a_half =
      (m->traits & KERN_TRAIT_SPLITS_512_BITS) && divide_up(s->output_channels, LANES) % 2 == 1;
  return s->output_channels <= LANES ||
                 (saves_a_half && s->output_channels <= FEW_OUTPUTS && depth_of(s) >= DEEP)
             ? NULL
             : "These outputs fill 512-bit vectors well enough.";
}

CONV_KERNELS(conv_q8_dot_narrow, RANK_TUNED, declines, .types = Q_TYPES);
Q8_PRODUCT_KERNEL(product_q8_dot_narrow, RANK_TUNED, declines);
#else
CONV_KERNELS(conv_q8_dot, RANK_ALTERNATIVE, NULL, .types = Q_TYPES);
Q8_PRODUCT_KERNEL(product_q8_dot, RANK_ALTERNATIVE, NULL);
DYNAMIC_KERNEL(dynamic_conv_dot, RANK_ALTERNATIVE, NULL);
#endif
