/* Turns stages into a flat list of calls, so that running has nothing left to work out.
 *
 * A buffer holds a stretch of its tensor's bytes. Before a step adds a band's rows to it, the rows that are
 * still needed move to its start. Kernels thus see plain images, which they would not in a ring.
 *
 * It all happens twice: once to count the calls and size the buffers, and once to write the calls. */
#include "model/plan/bands.h"
#include "model/plan/phases.h"

typedef struct {
  call *calls; /* NULL while counting */
  size_t *shifts, *first_calls, *first_parts;
  size_t call_count, shift_count, part_count, stage_count, most_parts;
  size_t region_bytes; /* for the scratch and the buffers of one part */
} schedule;

/* The bytes of a tensor that its buffer holds. */
typedef span buffer_contents[MOST_CHAINED_STEPS];

/* Makes room for the call's items in the buffer of the stage's step `index`. */
static void slide(size_t index, const progress *at, span *held, call *c) {
  const size_t pitch = first_output(c->step)->pitch;
  const size_t begin = at->first_needed[index] * pitch / WORKSPACE_ALIGNMENT * WORKSPACE_ALIGNMENT;
  c->kept_offset = begin;
  c->kept_bytes = held->end > begin && begin > held->begin ? held->end - begin : 0;
  c->distance = begin - held->begin;
  *held = (span){begin, c->items.end * pitch};
  storage *t = first_output(c->step)->storage;
  t->room = max_size(t->room, room_for(held->end - held->begin));
}

static void add_band(schedule *out, const stage *s, size_t part, const progress *at, buffer_contents held) {
  for (size_t i = 0; i < s->step_count; i++) {
    call c = {s->steps[i], .items = at->todo[i]};
    if (c.items.begin == c.items.end) continue;
    const bool fills_buffer = i + 1 < s->step_count;
    if (fills_buffer) slide(i, at, &held[i], &c);
    if (out->calls) {
      size_t *shifts = out->shifts + out->shift_count;
      for (size_t k = 0; k < c.step->operand_count; k++) {
        const size_t source = k < c.step->input_count ? buffer_source(s, c.step, k)
                              : fills_buffer          ? i
                                                      : SIZE_MAX;
        if (source != SIZE_MAX) shifts[k] = part * out->region_bytes - held[source].begin;
      }
      c.shifts = shifts;
      c.scratch = part * out->region_bytes;
      out->calls[out->call_count] = c;
    }
    out->call_count++;
    out->shift_count += c.step->operand_count;
  }
}

/* A run can be cancelled only between calls, so a step that takes long gets several. */
static void add_lone_calls(schedule *out, const stage *s, size_t part, span items) {
  enum { LONG_WORK = 1 << 29, LEAST_STARTS = 32, MOST_CALLS = 4096 };
  static const size_t no_shifts[MOST_OPERANDS];
  const step_division *d = &s->steps[0]->division;
  const uint64_t most =
      d->work_per_call > LONG_WORK / LEAST_STARTS ? LEAST_STARTS * d->work_per_call : LONG_WORK;
  const size_t count =
      d->work < most
          ? 1
          : (size_t)(d->work / s->parts / most < MOST_CALLS ? d->work / s->parts / most + 1 : MOST_CALLS);
  for (size_t i = 0; i < count; i++) {
    const span piece = count > 1 ? piece_of(items, s->grain, count, i) : items;
    if (piece.begin == piece.end) continue;
    if (out->calls)
      out->calls[out->call_count] =
          (call){s->steps[0], piece, no_shifts, .scratch = part * out->region_bytes};
    out->call_count++;
  }
}

static void add_part(schedule *out, const stage *s, size_t part) {
  enum { TILE_ROWS = 2 }; /* of most depthwise kernels */
  const span all = {0, last_step_of(s)->division.items},
             items = s->parts > 1 ? piece_of(all, s->grain, s->parts, part) : all;
  if (s->step_count == 1) {
    add_lone_calls(out, s, part, items);
    return;
  }
  const size_t grain =
      items.end - items.begin >= TILE_ROWS * s->grain * s->bands ? TILE_ROWS * s->grain : s->grain;
  progress at = {0};
  buffer_contents held = {{0}};
  for (size_t i = 0; i < s->bands; i++) {
    const span band = piece_of(items, grain, s->bands, i);
    if (band.begin == band.end) continue;
    advance_to(s, band, &at);
    add_band(out, s, part, &at, held);
  }
}

/* To the team, neighbouring stages of one part each are a single stage. */
static void add_stages(schedule *out, const planner *p) {
  for (const stage *s = p->stages; s < p->stages + p->stage_count; s++) {
    const bool continues = s > p->stages && s->parts == 1 && s[-1].parts == 1;
    for (size_t part = 0; part < s->parts; part++) {
      add_part(out, s, part);
      out->part_count += !continues;
      if (out->calls) out->first_calls[out->part_count] = out->call_count;
    }
    out->stage_count += !continues;
    if (out->calls) out->first_parts[out->stage_count] = out->part_count;
    out->most_parts = max_size(out->most_parts, s->parts);
  }
}

static void describe_shares(const stage *s) {
  const span all = {0, last_step_of(s)->division.items};
  for (size_t part = 0; part < s->parts; part++) {
    progress at = {0};
    advance_to(s, piece_of(all, s->grain, s->parts, part), &at);
    for (size_t i = 0; i < s->step_count; i++) {
      kern_step_info *info = s->steps[i]->info;
      const double share = (double)(at.todo[i].end - at.todo[i].begin) / (double)s->steps[i]->division.items;
      info->largest_share = share > info->largest_share ? share : info->largest_share;
      info->total_share += share;
    }
  }
}

/* A step between two buffers works on one band in the cache. Any other streams through a thread's whole
 * share. */
static void finish_step(const stage *s, size_t stage_index, size_t index) {
  step *one = s->steps[index];
  one->is_chained = s->step_count > 1;
  if (one->info) one->info->stage = stage_index, one->info->parts = s->parts, one->info->bands = s->bands;
  const bool is_near = index + 1 < s->step_count && buffer_source(s, one, 0) != SIZE_MAX;
  if (one->choose_path)
    one->choose_path(one, divide_up(one->division.items, s->parts * (is_near ? s->bands : 1)));
}

/* Any more than the limit would be refused all the same. */
static size_t scratch_room(const step *s) {
  return s->scratch_bytes ? room_for(min_size(s->scratch_bytes, MOST_WORKSPACE_BYTES)) : 0;
}

/* The workspace starts with a region for each thread, which holds its scratch and buffers in every stage.
 * Memory that another core used last would first have to be taken from that core's cache. */
static kern_status place_buffers(planner *p, size_t regions, size_t *region_bytes) {
  uint64_t largest = 0;
  for (const stage *s = p->stages; s < p->stages + p->stage_count; s++) {
    uint64_t used = 0;
    for (size_t i = 0; i < s->step_count; i++) used = max_size((size_t)used, scratch_room(s->steps[i]));
    for (size_t i = 0; i + 1 < s->step_count; i++) {
      storage *t = first_output(s->steps[i])->storage;
      t->place = (location){.area = IN_WORKSPACE, .offset = (size_t)used};
      used += t->room;
    }
    largest = used > largest ? used : largest;
  }
  *region_bytes = (size_t)largest;
  p->buffers_end = regions * *region_bytes;
  return largest ? grow_workspace(p, regions * largest) : KERN_OK;
}

/* Counting the calls takes as long as writing them, so too many must be refused before that. */
static kern_status check_room_for_calls(const planner *p) {
  uint64_t most = 0;
  for (const stage *s = p->stages; s < p->stages + p->stage_count; s++)
    most += (uint64_t)s->parts * s->bands * s->step_count;
  arena trial = p->plan->memory;
  return arena_charge(&trial, most * sizeof(call));
}

kern_status schedule_calls(planner *p) {
  plan *self = p->plan;
  TRY(check_room_for_calls(p));
  schedule counted = {0}, out = {0};
  add_stages(&counted, p);
  TRY(place_buffers(p, counted.most_parts, &out.region_bytes));
  TRY(ARENA_NEW(&self->memory, out.calls, counted.call_count));
  TRY(ARENA_NEW(&self->memory, out.shifts, counted.shift_count));
  TRY(ARENA_NEW(&self->memory, out.first_calls, counted.part_count + 1));
  TRY(ARENA_NEW(&self->memory, out.first_parts, counted.stage_count + 1));
  add_stages(&out, p);
  self->calls = out.calls;
  self->first_calls = out.first_calls;
  self->team = (team_plan){out.most_parts, out.stage_count, out.first_parts, self->team.work};
  for (size_t i = 0; i < p->stage_count; i++) {
    for (size_t k = 0; k < p->stages[i].step_count; k++) finish_step(&p->stages[i], i, k);
    if (p->stages[i].steps[0]->info) describe_shares(&p->stages[i]);
  }
  return KERN_OK;
}
