/* f32 dense and pointwise convolution: the arithmetic for blocks.h. */
#include "conv/f32_layout.h"

typedef float element, stashed;

static void pack(const kern_shape *shape, const kern_constants *constants, void *packed) {
  const size_t depth = depth_of(shape), channels = shape->output_channels;
  for (size_t first = 0; first < channels; first = next_group(first, channels)) {
    const size_t width = vectors_from(first, channels) * LANES, count = channels_from(first, channels);
    const float *weights = (const float *)constants->weights + first * depth;
    float *to = (float *)((char *)packed + first / LANES * vector_size(shape));
    for (size_t v = 0; v < width / LANES; v++, to += LANES) {
      const size_t start = vector_start(v, width / LANES, count), used = min_size(count - start, LANES);
      memcpy(to, (const float *)constants->bias + first + start, used * sizeof *to);
      for (size_t k = 0; k < depth; k++)
        for (size_t c = 0; c < used; c++) to[(k + 1) * width + c] = weights[(start + c) * depth + k];
    }
  }
}

INLINE size_t output_size(const kern_shape *shape) { return (void)shape, sizeof(float); }
INLINE bool reads_in_place(const kern_shape *shape) { return (void)shape, true; }
INLINE stashed stashed_padding(const kern_shape *shape) { return (void)shape, 0.0f; }
INLINE size_t chunk_taps(size_t run) { return (void)run, LANES; }
INLINE void stash_chunk(stashed *to, const element *from, size_t taps, const kern_shape *shape) {
  (void)taps, (void)shape;
  f_store(to, f_load(from));
}
INLINE void stash_few(stashed *to, const element *from, size_t count, const kern_shape *shape) {
  (void)shape;
  f_store(to, load_first(from, count * sizeof *from));
}

/* Where a group's last vector lies in a pixel, and its length, in bytes. Only it can be short. */
typedef struct {
  size_t at, bytes;
} last_vector;

INLINE last_vector last_of(const job *j, size_t vectors, bool may_be_short) {
  const size_t start = vector_start(vectors - 1, vectors, j->channels);
  return (last_vector){start * sizeof(float),
                       may_be_short ? (j->channels - start) * sizeof(float) : SIMD_BYTES};
}

INLINE vf32 load_vector(const char *from, size_t v, size_t vectors, last_vector last) {
  return v + 1 < vectors ? f_load((const float *)from + v * LANES) : load_first(from + last.at, last.bytes);
}

INLINE void add_pixels(const char *from, size_t step, tile_sums sums, size_t pixels, size_t vectors,
                       last_vector last) {
  UNROLLED (p, pixels) {
    UNROLLED (v, vectors) sums[p][v] = f_add(sums[p][v], load_vector(from, v, vectors, last));
    from += step;
    OPAQUE(from);
  }
}

/* ---- A residual with fewer channels than the output ---- */

INLINE bool has_short_residual(const job *j) {
  return j->residual && j->first_channel + j->channels > j->args->residual_channels;
}

INLINE void add_short_residual_under_masks(const job *j, tile_sums sums, size_t pixels, size_t vectors) {
  UNROLLED (v, vectors) {
    const size_t first = j->first_channel + v * LANES, channels = j->args->residual_channels;
    const char *residual = j->residual + v * SIMD_BYTES;
    if (first >= channels) {
      UNROLLED (p, pixels) sums[p][v] = f_add(sums[p][v], f_splat(0)); /* which makes -0 positive */
      continue;
    }
    UNROLLED (p, pixels) {
      sums[p][v] = f_add(sums[p][v], load_first(residual, min_size(channels - first, LANES) * sizeof(float)));
      residual += j->residual_step;
      OPAQUE(residual);
    }
  }
}

/* Without masks it is copied and filled up with zeros. That comes before the multiply, by the end of which
 * the stores have reached the cache; a load cannot take its bytes from several that are still under way. */
NOINLINE void pad_residual(const job *j, size_t pixels) {
  const size_t count = j->args->residual_channels - min_size(j->args->residual_channels, j->first_channel);
  for (size_t p = 0; p < pixels; p++) {
    const float *from = (const float *)(j->residual + p * j->residual_step);
    float *to = (float *)(j->spare + p * MAX_VECTORS);
    UNROLLED (v, MAX_VECTORS)
      f_store(to + v * LANES, (v + 1) * LANES <= count ? f_load(from + v * LANES) : f_splat(0));
    copy_short(to + count / LANES * LANES, from + count / LANES * LANES, count % LANES * sizeof(float));
  }
}

/* ---- The parts of a tile ---- */

NOINLINE void start_short_group(const job *j, size_t pixels) {
  for (size_t p = 0; p < pixels; p++)
    j->partial[p * MAX_VECTORS] = f_add(
        *(const vf32 *)j->header, load_vector(j->residual + p * j->residual_step, 0, 1, last_of(j, 1, true)));
}

INLINE bool finishes_in_registers(const job *j, size_t vectors) {
  return HAS_MASKS || vectors > 1 || j->channels == LANES;
}

/* Pointwise adds its residual before the products. */
INLINE void begin_sums(job *j, tile_sums sums, size_t pixels, size_t vectors) {
  if (!HAS_MASKS && __builtin_expect(has_short_residual(j), 0)) {
    pad_residual(j, pixels);
    load_sums(j, sums, pixels, vectors); /* again, so that none need be saved around the call */
  }
  if (__builtin_expect(!j->residual_first, 1) || j->resumes) return;
  if (finishes_in_registers(j, vectors)) {
    add_pixels(j->residual, j->residual_step, sums, pixels, vectors, last_of(j, vectors, HAS_MASKS));
  } else {
    start_short_group(j, pixels);
    UNROLLED (p, pixels) sums[p][0] = j->partial[p * MAX_VECTORS];
  }
  j->residual += pixels * j->residual_step;
}

/* For `pixels` of a tile, from its pixel `first`. */
INLINE void finish(job *j, tile_sums sums, size_t first, size_t pixels, size_t vectors, last_vector last) {
  const kern_conv_args *args = j->args;
  if (j->residual && !j->residual_first) {
    const bool is_short = has_short_residual(j), is_padded = is_short && !HAS_MASKS;
    if (is_short && HAS_MASKS)
      add_short_residual_under_masks(j, sums, pixels, vectors);
    else
      add_pixels(is_padded ? (const char *)(j->spare + first * MAX_VECTORS) : j->residual,
                 is_padded ? MAX_VECTORS * sizeof(vf32) : j->residual_step, sums, pixels, vectors, last);
    j->residual += pixels * j->residual_step;
  }
  if (args->activation == KERN_ACTIVATION_PRELU) {
    UNROLLED (v, vectors) {
      const vf32 slopes = load_vector((const char *)(args->slopes + j->first_channel), v, vectors, last);
      UNROLLED (p, pixels) sums[p][v] = f_prelu(sums[p][v], slopes);
    }
  } else if (args->activation == KERN_ACTIVATION_HARD_SWISH) {
    UNROLLED (v, vectors)
      UNROLLED (p, pixels) {
        sums[p][v] = f_hard_swish(sums[p][v]);
        IN_ORDER(sums[p][v]);
      }
  } else {
    CLAMP_EACH(args->image.shape, UNROLLED (v, vectors) UNROLLED (p, pixels), sums[p][v]);
  }
  char *output = j->output;
  const size_t step = j->output_step, ahead = j->output_ahead;
  UNROLLED (p, pixels) {
    UNROLLED (line, divide_up(vectors * SIMD_BYTES, CACHE_LINE)) prefetch(output, ahead + line * CACHE_LINE);
    UNROLLED (v, vectors - 1) f_store((float *)output + v * LANES, sums[p][v]);
    store_first(output + last.at, last.bytes, sums[p][vectors - 1]);
    output += step;
    OPAQUE(output);
  }
  j->output = output;
}

INLINE void finish_tile(job *j, tile_sums sums, size_t pixels, size_t vectors) {
  finish(j, sums, 0, pixels, vectors, last_of(j, vectors, HAS_MASKS));
}

/* Only a lone short vector comes here. */
NOINLINE void finish_from_memory(job *j, const lanes *from, size_t pixels, size_t vectors) {
  (void)vectors;
  for (size_t p = 0; p < pixels; p++) {
    tile_sums sums;
    sums[0][0] = from[p * MAX_VECTORS];
    finish(j, sums, p, 1, 1, last_of(j, 1, true));
  }
}

INLINE const int32_t *pixel_terms(const kern_shape *shape, const char *patches, depth_part part,
                                  size_t pixels, int32_t *room) {
  (void)shape, (void)patches, (void)part, (void)pixels, (void)room;
  return NULL;
}

#include "conv/paths.h"

CONV_KERNELS(conv_f32, RANK_GENERAL, NULL, .types = KERN_TYPE_BIT(KERN_TYPE_F32), .flags = SIMD_ARITHMETIC);

static kern_shape as_conv(const kern_shape *pointwise) {
  kern_shape s = *pointwise;
  s.kernel_height = s.kernel_width = s.stride_height = s.stride_width = s.dilation_height = s.dilation_width =
      1;
  return s;
}

static size_t pointwise_size(const kern_shape *shape) {
  const kern_shape s = as_conv(shape);
  return packed_size(&s);
}

static void pack_pointwise(const kern_shape *shape, const kern_constants *constants, void *packed) {
  const kern_shape s = as_conv(shape);
  pack(&s, constants, packed);
}

static void run_pointwise(const kern_pointwise_args *a) {
  const kern_shape s = as_conv(a->shape);
  const kern_conv_args args = {sizeof args,
                               {&s, a->constants, a->input, 1, a->pixels, a->pixels * a->input_pixel_stride,
                                a->input_pixel_stride, 0, 0, a->output, 1, a->pixels,
                                a->pixels * a->output_pixel_stride, a->output_pixel_stride},
                               a->channel_begin,
                               a->channel_end,
                               a->residual,
                               a->pixels * a->residual_pixel_stride,
                               a->residual_pixel_stride,
                               KERN_ACTIVATION_NONE,
                               NULL,
                               s.output_channels};
  convolve(&args, a->pixels == 1 ? ONE_BY_ONE : IN_PLACE,
           (call_extras){.residual_first = a->residual != NULL});
}

const kern_kernel pointwise = {KERNEL("pointwise", POINTWISE, RANK_GENERAL), .flags = SIMD_ARITHMETIC,
                               .packed_size = pointwise_size, .pack = pack_pointwise,
                               .pointwise = run_pointwise};
