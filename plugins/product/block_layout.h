/* How weights of 4 or 8 bits are packed, with a scale for each block of the depth.
 *
 *   group   its bias, and then each block
 *   block   its scales, any zero points, and then for each word its vectors
 *   word    a lane's 32 bits: four bytes or eight nibbles, unsigned, in the order in which they were given
 *
 * Zero points are bytes unless they have fractions. One that all weights share is kept once, after the last
 * group. */
#pragma once

#include "product/call.h"
#include "simd/widening.h"

#define BLOCK_TYPES (Q_TYPES | KERN_TYPE_BIT(KERN_TYPE_U4))

/* The forms, for WITH_CONSTANT. */
enum { BYTES = 1, NIBBLES };

INLINE size_t form_for(const kern_shape *s) {
  return kern_extended(s)->weight_type == KERN_TYPE_U4 ? NIBBLES : BYTES;
}
INLINE size_t word_taps(size_t form) { return form == NIBBLES ? 8 : 4; }
INLINE size_t blocks_in(const kern_shape *s) {
  return divide_up(s->input_channels, kern_extended(s)->block_size);
}

/* For one vector. */
INLINE size_t zero_point_bytes(const kern_shape *s) {
  if (!has_flag(s, KERN_PRODUCT_ZERO_POINTS_DIFFER)) return 0;
  return has_flag(s, KERN_PRODUCT_ZERO_POINTS_HAVE_FRACTIONS) ? SIMD_BYTES : LANES;
}

/* A last block that is short is filled up to a multiple of this, so that kernels need no loop for fewer. */
enum { PADDED_DEPTH = 32 };

INLINE size_t padded_depth(const kern_shape *s) { return round_up(s->input_channels, PADDED_DEPTH); }
INLINE size_t block_words(const kern_shape *s) {
  return (blocks_in(s) > 1 ? kern_extended(s)->block_size : padded_depth(s)) / word_taps(form_for(s));
}

/* Padding may need blocks of its own. */
INLINE size_t vector_bytes(const kern_shape *s) {
  const size_t words = padded_depth(s) / word_taps(form_for(s));
  const size_t headers = divide_up(words, block_words(s)) * (SIMD_BYTES + zero_point_bytes(s));
  return (1 + words + divide_up(headers, SIMD_BYTES)) * SIMD_BYTES;
}

INLINE size_t shared_zero_point_offset(const kern_shape *s) {
  return divide_up(s->output_channels, LANES) * vector_bytes(s);
}
/* With room for skip_words to read a block that follows the last. */
static size_t packed_blocks_size(const kern_shape *s) {
  return shared_zero_point_offset(s) + 2 * (size_t)MAX_VECTORS * SIMD_BYTES;
}

/* ---- Reading ---- */

typedef struct {
  const char *at; /* the word */
  size_t words_left, block_words, zero_point_bytes;
  vf32 scales[MAX_VECTORS], zero_points[MAX_VECTORS]; /* of its block */
} block_reader;

INLINE void enter_block(block_reader *r, size_t vectors) {
  const char *zero_points = r->at + vectors * SIMD_BYTES;
  UNROLLED_UP_TO (v, vectors, MAX_VECTORS) r->scales[v] = f_load((const float *)r->at + v * LANES);
  if (r->zero_point_bytes == LANES) {
    UNROLLED_UP_TO (v, vectors, MAX_VECTORS)
      r->zero_points[v] = q_to_floats(q_load_lanes(zero_points + v * LANES, false));
  } else if (r->zero_point_bytes > 0) {
    UNROLLED_UP_TO (v, vectors, MAX_VECTORS)
      r->zero_points[v] = f_load((const float *)zero_points + v * LANES);
  }
  r->at = zero_points + vectors * r->zero_point_bytes;
  r->words_left = r->block_words;
}

/* What the readers of all groups have in common. */
typedef struct {
  size_t block_words, zero_point_bytes;
  float shared_zero_point;
} block_format;

INLINE block_format block_format_of(const kern_product_args *a) {
  const kern_shape *s = &a->call.shape->base;
  return (block_format){block_words(s), zero_point_bytes(s),
                        SIMD_LOAD(float, (const char *)a->call.constants + shared_zero_point_offset(s))};
}

INLINE block_reader read_from(block_format f, const char *group, size_t vectors, size_t word) {
  const size_t block = word ? word / f.block_words : 0, skipped = word - block * f.block_words;
  block_reader r = {
      group + vectors * (SIMD_BYTES + block * (SIMD_BYTES + f.zero_point_bytes + f.block_words * SIMD_BYTES)),
      .block_words = f.block_words, f.zero_point_bytes};
  UNROLLED (v, MAX_VECTORS) r.zero_points[v] = f_splat(f.shared_zero_point);
  enter_block(&r, vectors);
  r.at += skipped * vectors * SIMD_BYTES;
  r.words_left -= skipped;
  return r;
}

/* After a group's last word it enters a block that does not exist, and reads the bytes that follow. */
INLINE void skip_words(block_reader *r, size_t words, size_t vectors) {
  r->at += words * vectors * SIMD_BYTES;
  if ((r->words_left -= words) == 0) enter_block(r, vectors);
}

/* ---- Packing ---- */

static void pack_block_header(const kern_shape *s, const kern_product_weights *w, panel group, size_t block,
                              char *to) {
  const size_t blocks = blocks_in(s), zero_bytes = zero_point_bytes(s);
  const float lift = kern_extended(s)->weight_type == KERN_TYPE_S8 ? 128 : 0;
  for (size_t v = 0; v < group.vectors; v++) {
    f_store((float *)to + v * LANES, floats_of_vector(w->scales + block, blocks, group, v));
    if (zero_bytes == 0) continue;
    const vf32 zero_points = f_add(floats_of_vector(w->zero_points + block, blocks, group, v), f_splat(lift));
    uint8_t *place = (uint8_t *)to + group.vectors * SIMD_BYTES + v * zero_bytes;
    if (zero_bytes == SIMD_BYTES) f_store((float *)place, zero_points);
    for (size_t lane = 0; zero_bytes == LANES && lane < LANES; lane++)
      place[lane] = (uint8_t)zero_points[lane];
  }
}

/* `count` words from `first`, of each of a group's vectors. */
static void pack_words(const kern_shape *s, const kern_product_weights *w, panel group, size_t first,
                       size_t count, char *to) {
  const size_t per_byte = word_taps(form_for(s)) / 4, stride = w->column_stride / per_byte;
  const size_t bytes = divide_up(s->input_channels, per_byte);
  const size_t given = min_size(bytes - min_size(bytes, 4 * first), 4 * count),
               step = group.vectors * SIMD_BYTES;
  for (size_t v = 0; v < group.vectors && given > 0; v++) {
    const size_t start = vector_start(v, group.vectors, group.columns),
                 used = min_size(group.columns - start, LANES);
    const char *from = (const char *)w->base.weights + (group.column + start) * stride + 4 * first;
    transpose_plane((transposition){from, to + v * SIMD_BYTES, used, given / 4, stride, step}, 4);
    for (size_t lane = 0; given % 4 && lane < used; lane++)
      memcpy(to + given / 4 * step + v * SIMD_BYTES + 4 * lane, from + lane * stride + given / 4 * 4,
             given % 4);
  }
}

/* `rearranged` gives what is stored for a vector of words. */
INLINE void pack_blocks(const kern_shape *s, const kern_constants *constants, char *packed,
                        vu32 (*rearranged)(vu32, size_t form)) {
  const kern_product_weights *w = kern_weights_of(constants);
  const size_t columns = s->output_channels, words = padded_depth(s) / word_taps(form_for(s)),
               each = block_words(s);
  const uint32_t flip = kern_extended(s)->weight_type == KERN_TYPE_S8 ? 0x80808080 : 0;
  const float_packing packing = {packed, vector_bytes(s), constants->bias};
  for (size_t column = 0; column < columns; column = next_group(column, columns)) {
    const panel group = group_from(column, columns);
    char *to = pack_bias(&packing, group);
    for (size_t first = 0, block = 0; first < words; first += each, block++) {
      const size_t count = min_size(each, words - first);
      if (block < blocks_in(s)) pack_block_header(s, w, group, block, to);
      to += group.vectors * (SIMD_BYTES + zero_point_bytes(s));
      pack_words(s, w, group, first, count, to);
      for (size_t i = 0; i < count * group.vectors; i++, to += SIMD_BYTES)
        f_store((float *)to, (vf32)rearranged(SIMD_LOAD(vu32, to) ^ flip, form_for(s)));
    }
  }
  const float shared = w->zero_points[0] + (flip ? 128.0f : 0);
  memcpy(packed + shared_zero_point_offset(s), &shared, sizeof shared);
}
