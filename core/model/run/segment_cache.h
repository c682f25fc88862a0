/* Finds the segment for the values at one place of a graph. In order of cost: one that is kept, a binding of
 * a program that is kept, or a new program. */
#pragma once

#include "model/run/segment.h"

#include <stdatomic.h>

/* The programs that a model's runners share, for one place. They are only ever added, so that takes no lock.
 */
typedef _Atomic(program *) shared_programs;

/* Of one runner. */
typedef struct {
  size_t compilations;
  size_t places; /* at which it keeps segments. They get equal shares of KERN_KEPT_PLAN_BYTES */
} cache_counts;

/* `kept` is one runner's list of segments for that place, with the last used first. The segment that these
 * find or add is then the first. */
bool reuse_segment(const program_request *request, segment **kept);
kern_status add_segment(const program_request *request, shared_programs *shared, segment **kept,
                        cache_counts *counts);
void destroy_segments(segment *kept);
void destroy_programs(program *shared);
