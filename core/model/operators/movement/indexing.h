/* What gathers and scatters share. The input is taken as batches of groups of slices, and the indices as
 * batches of tuples. Each group gives a slice for each tuple of its batch. */
#pragma once

#include "model/plan/copy.h"

typedef struct {
  kern_type index_type;
  extents sizes;                                       /* of the axes that a tuple goes along */
  size_t batches, groups, tuples, slices, slice_bytes; /* each within one of those before */
  bool counts_from_end;
  kern_function function; /* of a scatter */
  kern_type type;
} indexing;

static inline uint64_t index_at(const char *indices, kern_type type, size_t i, size_t size) {
  const int64_t index = integer_in(indices, type, i);
  return (uint64_t)index + (index < 0 ? size : 0);
}

static inline size_t slice_of_tuple(const indexing *s, const char *indices, size_t tuple) {
  size_t slice = 0;
  for (size_t k = 0; k < s->sizes.rank; k++)
    slice = slice * s->sizes.dims[k] +
            (size_t)index_at(indices, s->index_type, tuple * s->sizes.rank + k, s->sizes.dims[k]);
  return slice;
}

/* For a node with gather_options. `shape` gets that of the slices that its indices name. */
kern_status describe_indexing(const node *n, indexing *s, extents *shape);
/* Fails the run if an index is outside its axis. */
kern_status add_index_check(planner *p, const indexing *s, tensor *indices);
/* Constant indices often step evenly, as those that cut a signal into frames do. They are then a strided
 * copy, from the indexed tensor to the list of its slices. */
bool find_strides(const indexing *s, const tensor *indices, size_t element, copy_pattern *pattern);
