/* f32 depthwise convolution of any shape: the arithmetic for stashed.h, which has the loops and the layout.
 */
#include "dwconv/f32/common.h"
#include "dwconv/select/defaults.h"

#define ELEMENT_IS_FLOAT
typedef float element;
typedef vf32 lanes;
typedef struct {
  vf32 plane[2];
} pixel;
typedef struct {
  char unused; /* floats load as they are */
} decoder;
enum { GROUP = 1, STORES_DIRECTLY = true };

INLINE decoder decoder_of(const kern_shape *shape) {
  (void)shape;
  return (decoder){0};
}

INLINE pixel load_pixel(const decoder *decode, const uint8_t *from) {
  (void)decode;
  return (pixel){{f_load((const float *)from), f_load((const float *)from + LANES)}};
}

INLINE pixel padding_pixel(const decoder *decode) {
  (void)decode;
  return (pixel){{f_splat(0), f_splat(0)}};
}

INLINE void make_entry(const pixel *pixels, lanes planes[2]) {
  UNROLLED (i, 2) planes[i] = pixels->plane[i];
}
INLINE lanes multiply_add(lanes sum, lanes w, lanes x) { return f_madd(sum, w, x); }
INLINE bool padding_adds_nothing(const kern_shape *shape) { return shape->finite_weights; }
INLINE lanes final_sum(lanes sum, const kern_shape *shape) {
  return f_clamp(sum, f_splat(shape->min), f_splat(shape->max));
}

INLINE size_t header_size(const kern_shape *shape) {
  (void)shape;
  return sizeof(pixel);
}

/* Only for fewer channels than a bundle. */
static void write_outputs(const view *v, const void *bundle, const lanes *sums, size_t count,
                          uint8_t *output) {
  (void)bundle;
  for (size_t x = 0; x < count; x++)
    copy_short(output + x * v->x.output_step, &sums[2 * x], v->shape->output_channels * sizeof(float));
}

#include "dwconv/stashed.h"

static void pack(const kern_shape *shape, const kern_constants *constants, void *packed) {
  f32_pack(shape, constants, BUNDLE, BUNDLE, packed);
}

const kern_kernel dwconv_f32 = {KERNEL("dwconv_f32", DWCONV, RANK_GENERAL),
                                .types = F32_TYPE,
                                .flags = SIMD_ARITHMETIC,
                                .declines = declines_few_channels,
                                .packed_size = stashed_size,
                                .pack = pack,
                                .dwconv = run_stashed};
