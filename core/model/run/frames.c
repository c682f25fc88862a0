#include "model/run/frames.h"

#include "base/memory.h"
#include "model/operators/sequence/control.h"

#include <stdlib.h>

static kern_status create_frame(const outline *o, frame *f) {
  const size_t tensors = o->graph->tensor_count;
  f->outline = o;
  f->values = allocate(tensors, sizeof *f->values, "a runner");
  f->own_homes = allocate(tensors, sizeof *f->own_homes, "a runner");
  f->homes = (tensor_home **)allocate(tensors, sizeof(tensor_home *), "a runner");
  f->addresses = (void **)allocate(tensors, sizeof *f->addresses, "a runner");
  f->kept = (segment **)allocate(o->graph->node_count, sizeof(segment *), "a runner");
  if (!(f->values && f->own_homes && f->homes && f->addresses && f->kept)) return KERN_ERROR_MEMORY;
  for (size_t id = 0; id < tensors; id++) f->homes[id] = &f->own_homes[id];
  return KERN_OK;
}

kern_status frames_create(kern_model *model, frame_set *all) {
  const network *net = &model->network;
  all->model = model;
  all->frames = allocate(net->graph_count, sizeof(frame), "a runner");
  all->places = allocate(net->output_count, sizeof(output_place), "a runner");
  if (!(all->frames && all->places)) return KERN_ERROR_MEMORY;
  for (size_t i = 0; i < net->graph_count; i++) TRY(create_frame(&model->outlines[i], &all->frames[i]));
  const graph *g = main_graph(model);
  for (size_t i = 0; i < g->output_count; i++) all->frames->homes[g->outputs[i]->id]->output = 1 + i;
  return KERN_OK;
}

void frames_release(frame_set *all) {
  for (size_t i = 0; all->frames && i < all->model->network.graph_count; i++) {
    const frame *f = &all->frames[i];
    for (size_t id = 0; f->own_homes && id < f->outline->graph->tensor_count; id++)
      for (size_t side = 0; side < 2; side++) release_buffer(&f->own_homes[id].sides[side]);
    for (size_t position = 0; f->kept && position < f->outline->graph->node_count; position++)
      destroy_segments(f->kept[position]);
    free(f->values);
    free(f->own_homes);
    free((void *)f->homes);
    free((void *)f->addresses);
    free((void *)f->kept);
  }
  free(all->frames);
  free(all->places);
  release_buffer(&all->workspace);
  release_buffer(&all->seconds);
}

/* The state changes sides after each run. The side that it is read from now is large enough unless its shape
 * has changed, but the first state lies elsewhere. */
static inline kern_status grow_home(const frame_set *all, tensor_home *home, size_t bytes, void **data) {
  growing_buffer *own = &home->sides[home->side], *other = &home->sides[!home->side];
  if (other->bytes == NULL && home->output > all->model->network.output_count) TRY(grow_buffer(other, bytes));
  if (own->bytes == NULL || bytes > own->size) TRY(grow_buffer_unless(own, bytes, &all->is_cancelled));
  *data = own->bytes;
  return KERN_OK;
}

kern_status allocate_value(const frame_set *all, frame *f, size_t id, const extents *shape, size_t bytes,
                           void **data) {
  TRY(grow_home(all, f->homes[id], bytes, data));
  set_value(&f->values[id], shape, *data, f->values[id].open_axes);
  return KERN_OK;
}

/* ---- Segments ---- */

/* In multiply-adds. The last two are what starting a graph and a step may cost. */
enum { LONG_WORK = 1 << 26, FRAME_WORK = 1 << 14, STEP_WORK = 1 << 12 };

static void expect_work(frame_set *all, uint64_t work) {
  if (all->work >= LONG_WORK) return;
  all->work += work < LONG_WORK ? work : LONG_WORK;
  if (all->work >= LONG_WORK && all->options.before_long_work)
    all->options.before_long_work(all->options.argument);
}

kern_status segment_at(frame_set *all, frame *f, size_t position, const segment **found) {
  kern_model *model = all->model;
  const segment *stored =
      f == all->frames && position == 0 && !model->shows_stored_only ? model->stored : NULL;
  if (stored && stored->end > 0 && segment_fits(stored, f->values)) return *found = stored, KERN_OK;
  const program_request request = {&model->settings, f->outline, position, f->values,
                                   all->options.observer != NULL};
  if (!reuse_segment(&request, &f->kept[position])) {
    expect_work(all, LONG_WORK);
    TRY(add_segment(&request, &model->programs[f->outline->graph->index][position], &f->kept[position],
                    &all->counts));
  }
  *found = f->kept[position];
  return KERN_OK;
}

/* Only the last segment of a run leaves any out, since no later one can read them. */
static output_set unwanted_outputs(const frame_set *all, const frame *f, const segment *s) {
  output_set wanted = 0;
  for (size_t i = 0; i < s->output_count; i++) {
    const size_t output = f->homes[s->outputs[i].id]->output;
    if (output == 0 || is_wanted(all, output - 1)) wanted |= output_bit(i);
  }
  return ~wanted;
}

static bool can_write_to(const void *place, const frame *f, const segment *s, size_t index) {
  const size_t shared = s->plan.shareable[index];
  size_t readers = 0;
  for (size_t i = 0; i < s->input_count; i++) readers += f->values[s->inputs[i].id].data == place;
  return readers == 0 || (readers == 1 && shared && f->values[s->inputs[shared - 1].id].data == place);
}

static kern_status find_address(frame_set *all, frame *f, const segment *s, size_t which, bool ends_run,
                                void **address) {
  const port *output = &s->outputs[which];
  tensor_home *home = f->homes[output->id];
  const size_t index = home->output - 1;
  const bool is_the_callers = ends_run && index < all->model->network.output_count;
  *address = NULL;
  if (is_the_callers) {
    const output_place *place = &all->places[index];
    TRY(ask_for_place(all, index, &output->shape));
    if (!place->is_an_input || can_write_to(place->data, f, s, which)) *address = place->data;
  }
  if (home->is_carried && !can_write_to(home->sides[home->side].bytes, f, s, which)) home->side = !home->side;
  if (*address == NULL) TRY(grow_home(all, home, output->bytes, address));
  f->values[output->id].data = *address;
  return KERN_OK;
}

/* A branch that is not taken may be one that would take long, or much memory, on these inputs. */
static kern_status check_rehearsal(const frame_set *all, uint64_t cost, uint64_t most) {
  return all->is_rehearsing && cost > most ? REFUSE("it is too large to rehearse") : KERN_OK;
}

static kern_status run_segment(frame_set *all, frame *f, const segment *s, bool ends_run) {
  enum { MOST_REHEARSED_BYTES = 64 << 20, MOST_REHEARSED_WORK = 1 << 27 };
  const plan *steps = &s->plan;
  const kern_run_options *options = &all->options;
  const output_set unwanted = ends_run && options->wanted ? unwanted_outputs(all, f, s) : 0;
  expect_work(all, steps->team.work + (uint64_t)steps->step_count * STEP_WORK);
  TRY(check_rehearsal(all, steps->workspace_size + steps->output_bytes, MOST_REHEARSED_BYTES));
  TRY(grow_buffer_unless(&all->workspace, steps->workspace_size, &all->is_cancelled));
  if (options->observer) TRY(grow_buffer(&all->seconds, steps->step_count * sizeof(double)));

  if (ends_run) TRY(ask_for_earlier_places(all));
  void **inputs = f->addresses, **outputs = inputs + s->input_count;
  for (size_t i = 0; i < s->input_count; i++) inputs[i] = (void *)f->values[s->inputs[i].id].data;
  for (size_t i = 0; i < s->output_count; i++) {
    const port *output = &s->outputs[i];
    set_value(&f->values[output->id], &output->shape, NULL, output->open_axes);
    if (steps->users[i] & ~unwanted) TRY(find_address(all, f, s, i, ends_run, &outputs[i]));
  }

  TRY(check_rehearsal(all, steps->team.work, MOST_REHEARSED_WORK));
  double *seconds = options->observer && !all->is_rehearsing ? (double *)(void *)all->seconds.bytes : NULL;
  TRY(plan_run(steps, (plan_buffers){(const void *const *)inputs, outputs, all->workspace.bytes, seconds,
                                     unwanted, &all->is_cancelled}));
  for (size_t i = 0; seconds && i < steps->step_count; i++)
    if (steps->steps[i]->users & ~unwanted)
      options->observer(options->argument, steps->steps[i]->info, seconds[i]);
  return KERN_OK;
}

// NOLINTNEXTLINE(misc-no-recursion): graphs lie within each other up to KERN_MAX_NESTING deep
kern_status run_frame(frame_set *all, frame *f, bool ends_run) {
  const size_t end = f->outline->graph->node_count;
  f->has_run = true;
  expect_work(all, FRAME_WORK);
  for (size_t position = 0; position < end;) {
    const node *n = f->outline->nodes[position];
    if (n->kind->flags & RUNS_GRAPHS) {
      position++;
      TRY(blame(n->origin, n->kind == &branch_kind ? run_branch(all, f, n, ends_run && position == end)
                                                   : run_loop(all, f, n)));
      continue;
    }
    const segment *s = NULL;
    TRY(segment_at(all, f, position, &s));
    position = s->end;
    TRY(run_segment(all, f, s, ends_run && position == end));
  }
  return KERN_OK;
}
