/* Groups the steps into stages, and shares each among threads. A chain keeps large tensors out of the far
 * caches and lets threads meet less often. But its steps start many times, and each thread computes the halo
 * of its own rows. Dynamic programming finds the grouping with the least estimated work. */
#include "machine/system.h"
#include "model/plan/bands.h"
#include "model/plan/phases.h"

#include <math.h>
#include <stdlib.h>

/* In work, as machine/threads.h measures it. Measured on Emerald Rapids. */
enum {
  CALL_WORK = 8 << 10,     /* starting a kernel */
  BARRIER_COST = 96 << 10, /* all threads wait for each other */
  KEPT_BYTE_WORK = 1,      /* moving a byte of a halo to the start of its buffer */
  FAR_BYTE_WORK = 2,       /* writing or reading a byte that does not stay in L2 */
  FAST_FAR_BYTE_WORK = 1,  /* the same with a fast L3; measured on Zen 3 */
  HUGE_BYTE_WORK = 4       /* the same in a tensor too large for L3, which also swells the workspace */
};
enum { MOST_BUFFER_BYTES = 512 << 10, HUGE_BYTES = 16 << 20, LARGE_BAND_FACTOR = 12 };
/* Threads may repeat this share of a chain's work. More would cost other programs' cores what it gains. */
#define MOST_HALO 0.15
/* Large bands swell the workspace, so they must save this share of the work. */
#define LEAST_GAIN 0.01

typedef struct {
  size_t threads;
  size_t buffer_bytes; /* for all of one thread's buffers together */
  double far_byte_work;
  bool is_forced; /* by $KERN_CHAIN_BYTES, for tests: then it chains and shares whatever it can */
} limits;

static limits limits_of(const planner *p) {
  const char *given = trusted_variable("KERN_CHAIN_BYTES");
  const size_t forced_bytes = given ? strtoul(given, NULL, 10) : 0;
  return (limits){
      threads_of(p), forced_bytes ? forced_bytes : min_size(machine_of(p)->l2_bytes / 3, MOST_BUFFER_BYTES),
      machine_of(p)->traits & KERN_TRAIT_FAST_L3 ? FAST_FAR_BYTE_WORK : FAR_BYTE_WORK, forced_bytes > 0};
}

/* Whether only some rows of the step's output need exist at a time, in a chain that ends at step `last`. */
static bool can_be_buffered(const step *s, size_t last) {
  if (!has_one_output(s) || !first_output(s)->is_itemwise) return false;
  const storage *t = first_output(s)->storage;
  return is_internal(t) && t->uses.writers == 1 && !t->uses.is_read_whole && t->uses.last_step > s->index &&
         t->uses.last_step <= last;
}

static bool has_windows(const stage *s) {
  for (size_t i = 0; i < s->step_count; i++)
    if (s->steps[i]->division.reads) return true;
  return false;
}

/* A chain with windows is cut between the rows of its last image, or else two threads would both compute a
 * row. */
static size_t grain_of(const stage *s) {
  const step *last = last_step_of(s);
  const step_division *d = &last->division;
  if (s->step_count == 1 || !has_windows(s)) return d->grain;
  const extents *y =
      &last->operands[last->operand_count > last->input_count ? last->input_count : 0].tensor->shape;
  const size_t rows = image_rows(y->rank, y->dims);
  return rows && d->items % rows == 0 && d->items / rows % d->grain == 0 ? d->items / rows : d->grain;
}

static bool is_far(size_t bytes, const limits *l) { return bytes > l->buffer_bytes / 2; }

/* The work of moving one thread's share of the step's whole tensors that are too large to stay near. */
static double far_work(const stage *s, const step *one, const limits *l) {
  double work = 0;
  for (size_t k = 0; k < one->operand_count; k++) {
    const bool is_buffered =
        k >= one->input_count ? one != last_step_of(s) : buffer_source(s, one, k) != SIZE_MAX;
    if (one->operands[k].storage == NULL || is_buffered) continue;
    const size_t bytes = one->operands[k].storage->bytes;
    if (is_far(bytes, l) && is_far(bytes / s->parts, l))
      work += (bytes > HUGE_BYTES ? HUGE_BYTE_WORK : l->far_byte_work) * (double)bytes / (double)s->parts;
  }
  return work;
}

/* The bytes that all buffers together carry from one band to the next, in the middle of the stage. */
static double kept_bytes(const stage *s, size_t grains) {
  if (grains < 2 || !has_windows(s)) return 0;
  const size_t middle = grains / 2 * s->grain;
  progress before = {0};
  advance_to(s, (span){middle - s->grain, middle}, &before);
  progress after = before;
  advance_to(s, (span){middle, middle + 1}, &after);
  double bytes = 0;
  for (size_t i = 0; i + 1 < s->step_count; i++)
    bytes += (double)(before.todo[i].end - min_size(after.first_needed[i], before.todo[i].end)) *
             (double)first_output(s->steps[i])->pitch;
  return bytes;
}

/* What a part's buffers hold, and what it costs to start on each of its bands. */
typedef struct {
  double buffered_bytes, kept_bytes, work_per_band;
} banding;

/* Buffers start to overflow L2 when they fill half of it. They are then written and read far away, but still
 * nearer than whole tensors. */
static double work_in_bands(const banding *b, double bands, const limits *l) {
  const double held = b->buffered_bytes / bands + b->kept_bytes,
               far_share = fmin(fmax(held / (double)l->buffer_bytes - 1.5, 0) / 1.5, 1);
  return bands * b->work_per_band + (bands - 1) * KEPT_BYTE_WORK * b->kept_bytes +
         far_share * l->far_byte_work * b->buffered_bytes;
}

/* Sets the stage's bands, and returns the work of its slowest part; infinite if it cannot be cut so. */
static double estimate(stage *s, const limits *l) {
  const step_division *last = &last_step_of(s)->division;
  s->bands = 1;
  if (s->step_count == 1 && s->parts == 1 && !l->is_forced) /* most are, and binding must be quick */
    return (double)(last->work + last->work_per_call) + CALL_WORK + far_work(s, s->steps[0], l);

  const span all = {0, last->items};
  const size_t grains = divide_up(all.end, s->grain), longest = divide_up(grains, s->parts) * s->grain;
  const size_t begin =
      s->parts > 2 ? piece_of(all, s->grain, s->parts, 1).begin : 0; /* a part with both halos */
  progress part = {0};
  advance_to(s, (span){begin, min_size(begin + longest, all.end)}, &part);

  double work = s->parts > 1 ? BARRIER_COST : 0;
  double own_work = 0, halo_work = 0;
  banding b = {.kept_bytes = kept_bytes(s, grains)};
  for (size_t i = 0; i < s->step_count; i++) {
    const step *one = s->steps[i];
    const double items = (double)(part.todo[i].end - part.todo[i].begin);
    const double computed = (double)one->division.work * items / (double)one->division.items,
                 own = (double)one->division.work * (double)min_size(longest, all.end) / (double)all.end;
    own_work += own, halo_work += computed - own;
    work += computed + far_work(s, one, l);
    b.work_per_band += CALL_WORK + (double)one->division.work_per_call;
    if (i + 1 < s->step_count) b.buffered_bytes += items * (double)first_output(one)->pitch;
  }
  const double small_bands = fmax(1, ceil(b.buffered_bytes / (double)l->buffer_bytes)),
               most_bands = (double)longest / (double)s->grain;
  s->bands = (size_t)fmin(small_bands, most_bands);
  if (l->is_forced) return 1 + 0.01 / (double)s->parts;
  if (s->parts > 1 && halo_work > MOST_HALO * own_work) return INFINITY;
  /* Wide halos prefer a few large bands. So do steps that are slow to start, such as a product that packs a
   * matrix. */
  const double large_bands =
                   fmin(ceil(small_bands / (b.kept_bytes > 0 ? LARGE_BAND_FACTOR / 2.0 : LARGE_BAND_FACTOR)),
                        most_bands),
               near = work_in_bands(&b, (double)s->bands, l), far = work_in_bands(&b, large_bands, l);
  if (near - far <= LEAST_GAIN * work) return work + near;
  s->bands = (size_t)large_bands;
  return work + far;
}

/* The best way to run the steps up to some step. */
typedef struct {
  double work;
  stage last;
} choice;

static void consider(choice *best, double work_before, stage s, const limits *l) {
  s.grain = grain_of(&s);
  const size_t grains = max_size(divide_up(last_step_of(&s)->division.items, s.grain), 1);
  for (size_t parts = l->threads;; parts = divide_up(parts, 2)) {
    s.parts = divide_up(grains, divide_up(grains, parts)); /* no more than keep the slowest as quick */
    const double work = work_before + estimate(&s, l);
    if (work < best->work) *best = (choice){work, s};
    if (parts == 1) return;
  }
}

/* Entry i of `*best` is for the first i steps. */
static kern_status choose_stages(planner *p, const limits *l, choice **best) {
  const plan *self = p->plan;
  TRY(ARENA_NEW(p->scratch, *best, self->step_count + 1));
  for (size_t end = 1; end <= self->step_count; end++) {
    (*best)[end].work = INFINITY;
    for (size_t count = 1; count <= min_size(end, MOST_CHAINED_STEPS); count++) {
      if (count > 1 && !can_be_buffered(self->steps[end - count], end - 1)) break;
      /* On one thread, a chain gains nothing by starting with a tensor that stays near anyway. */
      if (count > 1 && l->threads == 1 && !l->is_forced &&
          !is_far(first_output(self->steps[end - count])->storage->bytes, l))
        continue;
      consider(&(*best)[end], (*best)[end - count].work,
               (stage){&self->steps[end - count], .step_count = count}, l);
    }
  }
  return KERN_OK;
}

kern_status form_chains(planner *p) {
  const plan *self = p->plan;
  limits l = limits_of(p);
  choice *best = NULL, *alone = NULL;
  TRY(choose_stages(p, &l, &best));
  if (l.threads > 1 && !l.is_forced) { /* the threads must also repay being started */
    l.threads = 1;
    TRY(choose_stages(p, &l, &alone));
    if (alone[self->step_count].work < best[self->step_count].work + (double)self->ctx->threads.min_task_work)
      best = alone;
  }
  for (size_t end = self->step_count; end > 0; end -= best[end].last.step_count) p->stage_count++;
  for (size_t end = self->step_count, i = p->stage_count; end > 0; end -= best[end].last.step_count)
    p->stages[--i] = best[end].last;
  return KERN_OK;
}
