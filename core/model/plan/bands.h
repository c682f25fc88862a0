/* How a stage is cut into parts and bands, and what each of its steps must then compute. */
#pragma once

#include "model/plan/planner.h"
#include "model/plan/storage.h"

enum { MOST_CHAINED_STEPS = 12 };

static inline const step *last_step_of(const stage *s) { return s->steps[s->step_count - 1]; }

/* Piece `index` of `count` nearly equal ones, each of whole grains. It is empty if there are too few. */
span piece_of(span items, size_t grain, size_t count, size_t index);

/* The step of the stage whose buffer an operand reads, or SIZE_MAX if it is a whole tensor. */
size_t buffer_source(const stage *s, const step *reader, size_t index);

/* Where one part of a stage has come to. It starts as zero. */
typedef struct {
  span todo[MOST_CHAINED_STEPS]; /* each step's items in this band, perhaps none. Later ones start at `end` or
                                    after */
  size_t first_needed[MOST_CHAINED_STEPS]; /* the first of its items that anything will still read */
} progress;

/* Goes on to the band with these items of the last step, working back from it. */
void advance_to(const stage *s, span band, progress *at);
