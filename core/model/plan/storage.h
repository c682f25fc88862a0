/* How the steps use a tensor's bytes, and where those are. Tensors that are views of each other share one. */
#pragma once

#include "model/plan/planner.h"

enum { GAP_BYTES = 64 }; /* after each pixel of a tensor of its own that has gaps */

/* Steps are known by their index. */
typedef struct {
  size_t writers, last_writer, last_step;
  size_t pixel_bytes, dense_uses; /* the pixel of the uses that allow gaps, and how many uses do not */
  bool is_read_whole;
  unsigned round; /* of count_uses() */
} storage_uses;

typedef struct storage {
  const tensor *tensor; /* the first that it was made for */
  size_t bytes;
  size_t checks_before; /* in the plan, when it was made */
  storage_uses uses;

  struct storage *whole; /* NULL, or the one that it lies in */
  size_t offset;         /* in that */
  bool has_parts;        /* whether others lie in it */
  size_t pitch;          /* bytes from pixel to pixel if there are gaps; else 0 */

  /* NULL, or its floats as bytes with a scale for each row, which all the layers that read it share. */
  const tensor *rounded;
  tensor *row_scales;

  location place;
  output_set users; /* the outputs that need it */
  size_t room;      /* in the workspace, for the tensor or for its buffer */
  struct storage *next_live;
} storage;

/* Whether the planner is free to choose its layout. */
static inline bool is_internal(const storage *t) {
  return t->place.area == NOWHERE && t->uses.writers > 0 && t->whole == NULL && !t->has_parts;
}

/* Whole cache lines, and a few more where the next tensor would else start at the same place in a page. Its
 * loads would then wait for this one's stores, and both would map to the same L1 sets. */
static inline size_t room_for(size_t bytes) {
  const size_t lines = divide_up(bytes, WORKSPACE_ALIGNMENT);
  return (lines + (lines % 16 ? 0 : 5)) * WORKSPACE_ALIGNMENT;
}

/* Moves the operands to where their storage now says that they lie, numbers the steps, and records in each
 * storage how they use it. */
void count_uses(planner *p);
