#include "model/run/segment_cache.h"

#include "base/memory.h"

#include <stdlib.h>

/* A model that pins its sizes makes programs without end. Those past this many belong to their segments. */
enum { MOST_SHARED_PROGRAMS = 8 };

void destroy_segments(segment *kept) {
  for (segment *next = NULL; kept; kept = next) {
    next = kept->next;
    destroy_segment(kept);
  }
}

void destroy_programs(program *shared) {
  for (program *next = NULL; shared; shared = next) {
    next = shared->next;
    destroy_program(shared);
  }
}

/* Leaves `*made` NULL if the program does not fit. */
static kern_status try_program(const program_request *r, const program *candidate, segment **made) {
  int64_t *sizes = allocate(candidate->symbols.count, sizeof *sizes, "a plan");
  const kern_status status = sizes == NULL ? KERN_ERROR_MEMORY
                             : program_fits(candidate, r->values, sizes)
                                 ? bind_program(r, candidate, sizes, made)
                                 : KERN_OK;
  free(sizes);
  return status;
}

static bool share(shared_programs *shared, program *added) {
  size_t count = 0;
  uint64_t bytes = program_size(added);
  for (const program *other = *shared; other; other = other->next) count++, bytes += program_size(other);
  if (count >= MOST_SHARED_PROGRAMS || (count > 0 && bytes > KERN_KEPT_PLAN_BYTES)) return false;
  added->next = *shared;
  while (!atomic_compare_exchange_weak(shared, &added->next, added)) {
  }
  return true;
}

static void hold(program *unshared, segment *user) {
  unshared->users++;
  user->unshared_program = unshared;
}

static kern_status compile_and_bind(const program_request *r, shared_programs *shared, segment **made) {
  program *compiled = NULL;
  TRY(compile_program(r, &compiled));

  kern_status status = try_program(r, compiled, made);
  if (status == KERN_OK && *made == NULL) status = REFUSE("the model's sizes pass the range of integers");
  if (*made == NULL || !r->settings->keeps_constants || r->settings->plans_placeholder)
    destroy_program(compiled);
  else if (!share(shared, compiled))
    hold(compiled, *made);
  return status;
}

/* Leaves `*made` NULL if none fits. */
static kern_status bind_known_program(const program_request *r, shared_programs *shared, const segment *kept,
                                      segment **made) {
  /* Loading has no values, so its program may have stopped at the first node. */
  for (const program *p = *shared; p && *made == NULL; p = p->next)
    if (p->end > p->first) TRY(try_program(r, p, made));
  for (; kept && *made == NULL; kept = kept->next) {
    if (kept->unshared_program) TRY(try_program(r, kept->unshared_program, made));
    if (*made) hold(kept->unshared_program, *made);
  }
  return KERN_OK;
}

static uint64_t size_of(const segment *s) {
  const program *p = s->unshared_program;
  return s->plan.memory.size + (p ? program_size(p) / p->users : 0);
}

/* Two always stay, so that a program which alternates between large plans does not make them over and over.
 */
static void drop_oldest(segment *newest, size_t most_bytes) {
  size_t count = 1;
  uint64_t bytes = size_of(newest);
  segment **link = &newest->next;
  for (; *link; link = &(*link)->next) {
    bytes += size_of(*link);
    if (++count > 2 && (count > KERN_KEPT_PLANS || bytes > most_bytes)) break;
  }
  destroy_segments(*link);
  *link = NULL;
}

bool reuse_segment(const program_request *request, segment **kept) {
  for (segment **link = kept, *s = *link; s; link = &s->next, s = *link) {
    if (s->describes_steps < request->describes_steps || !segment_fits(s, request->values)) continue;
    *link = s->next;
    s->next = *kept;
    *kept = s;
    return true;
  }
  return false;
}

kern_status add_segment(const program_request *request, shared_programs *shared, segment **kept,
                        cache_counts *counts) {
  segment *s = NULL;
  TRY(bind_known_program(request, shared, *kept, &s));
  counts->compilations += s == NULL;
  if (s == NULL) TRY(compile_and_bind(request, shared, &s));
  counts->places += *kept == NULL;
  s->next = *kept;
  *kept = s;
  drop_oldest(s, KERN_KEPT_PLAN_BYTES / counts->places);
  return KERN_OK;
}
