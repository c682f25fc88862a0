/* The part of staged.h that copies an input row into the ring. */
#pragma once

#include "dwconv/staged_plan.h"

/* A row of blocks: column c, if it is below `width`, is at `origin + c * step`. Columns left of the image
 * have wrapped around to huge values, so addresses are integers. */
typedef struct {
  uintptr_t origin;
  size_t step, width;
  size_t ahead; /* bytes to the line that is worth prefetching */
} line;

INLINE pixel take_pixel(const decoder *decode, const line *from, size_t *column, uintptr_t *address) {
  const uint8_t *at = (const uint8_t *)*address; // NOLINT(performance-no-int-to-ptr)
  *address += from->step;
  if (__builtin_expect((*column)++ >= from->width, 0)) return padding_pixel(decode);
  prefetch(at, from->ahead);
  return load_pixel(decode, at);
}

INLINE void fill_spaced(const plan *p, line from, size_t column, size_t count, entry *to, size_t spacing) {
  const decoder decode = p->decode;
  uintptr_t address = from.origin + column * from.step;
  pixel taps[GROUP];
  UNROLLED (i, GROUP - spacing) taps[i + spacing] = take_pixel(&decode, &from, &column, &address);
  for (const entry *end = to + count; to != end; to++) {
    UNROLLED (i, GROUP)
      taps[i] = i + spacing < GROUP ? taps[i + spacing] : take_pixel(&decode, &from, &column, &address);
    make_entry(taps, to->plane);
  }
}

INLINE void fill(const plan *p, line from, size_t column, size_t count, entry *to) {
  WITH_CONSTANT(spacing, p->spacing, GROUP,
                if (GROUP % spacing == 0) fill_spaced(p, from, column, count, to, spacing));
}

INLINE void broadcast_element(element *block, element value) {
  for (size_t i = 0; i < BLOCK; i++) block[i] = value;
}

INLINE void double_elements(element *restrict block, const element *restrict input) {
  for (size_t i = 0; i < BLOCK / 2; i++) block[2 * i] = block[2 * i + 1] = input[i];
}

/* For a multiplier, or fewer channels than a block: whole blocks are put together first. */
NOINLINE void fill_gathered(const plan *p, line from, size_t column, size_t count, entry *to) {
  enum { PART = 16 };
  _Alignas(CACHE_LINE) element blocks[PART * GROUP][BLOCK];
  if (STORES_DIRECTLY && p->v.shape->output_channels < BLOCK)
    memset(blocks, 0, sizeof blocks); /* the spare lanes must not hold denormals, which are slow */
  const size_t multiplier = p->v.shape->multiplier, channels = p->v.shape->output_channels;
  /* Before this column, a whole block read from a pixel stays inside the row. */
  const bool dense = multiplier == 1 && from.step == channels * sizeof(element);
  const size_t overlong = dense ? from.width - min_size(from.width, p->pixels_per_block) : 0;
  for (size_t done = 0; done < count; done += PART, column += PART * p->spacing) {
    const size_t part = min_size(PART, count - done), pixels = (part - 1) * p->spacing + GROUP;
    for (size_t x = 0; x < pixels; x++) {
      if (column + x >= from.width) continue;
      const element *input =
          (const element *)(from.origin + (column + x) * from.step); // NOLINT(performance-no-int-to-ptr)
      element *restrict block = blocks[x];
      if (column + x < overlong)
        memcpy(block, input, sizeof blocks[0]);
      else if (p->source[BLOCK - 1] == 0)
        broadcast_element(block, input[0]);
      else if (multiplier == 2 && channels >= BLOCK)
        double_elements(block, input);
      else if (multiplier == 1)
        copy_short(block, input, channels % BLOCK * sizeof(element));
      else
        UNROLLED (i, BLOCK) block[i] = input[p->source[i]];
    }
    const line gathered = {(uintptr_t)blocks - column * sizeof blocks[0], sizeof blocks[0], from.width, 0};
    fill(p, gathered, column, part, to + done);
  }
}

/* `count` entries of padded row `y`, from padded column `x`. */
INLINE void stage_row(const plan *p, size_t y, size_t x, size_t count, entry *to) {
  const view *v = &p->v;
  const size_t row = y - v->y.pad;
  const line from = {(uintptr_t)v->input + row * v->y.input_step + p->first_source * sizeof(element),
                     v->x.input_step, row < v->y.inputs ? v->x.inputs : 0, p->ahead};
  if (p->gathers)
    fill_gathered(p, from, x - v->x.pad, count, to);
  else
    fill(p, from, x - v->x.pad, count, to);
}
