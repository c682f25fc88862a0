/* The model is planned, but not run, for a few very different sizes of its open axes. An output's axis that
 * has one size in all these probes is fixed. One that always has the size of an input's axis takes its name.
 */
#include "runtimes/shared/shown_shapes.h"

#include "runtimes/shared/failure.h"
#include "runtimes/shared/models.h"

#include <stdlib.h>
#include <string.h>

/* From the shortest that a model can have to a long sound. Many models want multiples of 32. */
static const struct {
  size_t batch, length;
} probes[] = {{3, 96}, {1, 1}, {11, 352}, {2, 8192}, {5, 1 << 20}};
enum { PROBE_COUNT = sizeof probes / sizeof *probes, LENGTH_STEP = 32 };

/* A tensor's shapes in the probes that have worked. */
typedef struct {
  size_t rank, sizes[PROBE_COUNT][KERN_MAX_RANK];
  bool changes_rank;
} history;

typedef struct {
  const kern_model *model;
  kern_runner *runner;
  size_t input_count, output_count, probe_count;
  history *histories;   /* of the inputs, and then the outputs */
  kern_tensor *tensors; /* likewise */
} prober;

shown_shape declared_shape(const kern_tensor_info *t) {
  if (t->declared) t = t->declared;
  shown_shape shape = {!t->has_open_rank, .rank = t->rank};
  for (size_t axis = 0; axis < t->rank; axis++) {
    const bool is_open = t->open_axes >> axis & 1;
    shape.sizes[axis] = is_open ? OPEN_SIZE : (int64_t)t->shape[axis];
    shape.names[axis] = is_open && t->axis_names ? t->axis_names[axis] : NULL;
  }
  return shape;
}

static const char *name_of_axis(const prober *p, size_t input, size_t axis) {
  const kern_tensor_info *t = kern_model_input(p->model, input);
  return t->open_axes >> axis & 1 && t->axis_names ? t->axis_names[axis] : NULL;
}

/* ---- Probes ---- */

/* Counts the inputs' open axes up to the first that has the name, or else up to that axis of that input. */
static size_t place_among_open_axes(const prober *p, const char *name, size_t input, size_t axis) {
  size_t place = 0;
  for (size_t i = 0; i < p->input_count; i++) {
    const kern_tensor_info *t = kern_model_input(p->model, i);
    for (size_t k = 0; k < t->rank; k++) {
      const char *other = name_of_axis(p, i, k);
      if ((name && other && strcmp(other, name) == 0) || (i == input && k == axis)) return place;
      place += t->open_axes >> k & 1;
    }
  }
  return SIZE_MAX;
}

/* Axes that do not share a name get different sizes if they are to be `told_apart`. Some models need them
 * equal. */
static size_t size_in_probe(const prober *p, size_t probe, size_t input, size_t axis, bool told_apart) {
  const kern_tensor_info *t = kern_model_input(p->model, input);
  if (!(t->open_axes >> axis & 1)) return t->shape[axis];
  if (probes[probe].length == 1) return 1;
  const size_t place = told_apart ? place_among_open_axes(p, name_of_axis(p, input, axis), input, axis) : 0;
  const bool is_batch = place == 0 && axis == 0 && (t->rank > 1 || p->input_count > 1);
  return is_batch ? probes[probe].batch : probes[probe].length + LENGTH_STEP * place;
}

static bool try_probe(prober *p, size_t probe, bool told_apart) {
  for (size_t i = 0; i < p->input_count; i++) {
    const kern_tensor_info *t = kern_model_input(p->model, i);
    size_t *sizes = p->histories[i].sizes[p->probe_count];
    for (size_t axis = 0; axis < t->rank; axis++) sizes[axis] = size_in_probe(p, probe, i, axis, told_apart);
    p->tensors[i] = (kern_tensor){t->type, t->rank, sizes, NULL};
  }
  if (kern_runner_prepare(p->runner, p->tensors, p->tensors + p->input_count) != KERN_OK) return false;
  for (size_t i = p->input_count; i < p->input_count + p->output_count; i++) {
    history *h = &p->histories[i];
    h->changes_rank |= p->probe_count > 0 && h->rank != p->tensors[i].rank;
    h->rank = p->tensors[i].rank;
    memcpy(h->sizes[p->probe_count], p->tensors[i].shape, h->rank * sizeof(size_t));
  }
  p->probe_count++;
  return true;
}

/* ---- What they show ---- */

static bool is_steady(const prober *p, const history *h, size_t axis) {
  for (size_t k = 1; k < p->probe_count; k++)
    if (h->sizes[k][axis] != h->sizes[0][axis]) return false;
  return true;
}

static const char *name_that_it_follows(const prober *p, const history *h, size_t axis) {
  const char *name = NULL;
  for (size_t i = 0; i < p->input_count; i++)
    for (size_t other = 0; other < kern_model_input(p->model, i)->rank; other++) {
      bool follows = name_of_axis(p, i, other) != NULL;
      for (size_t k = 0; k < p->probe_count; k++)
        follows &= h->sizes[k][axis] == p->histories[i].sizes[k][other];
      if (follows && (name == NULL || other == axis)) name = name_of_axis(p, i, other);
    }
  return name;
}

static bool has_gap(const prober *p, const shown_shape *shape, size_t axis) {
  return shape->sizes[axis] == OPEN_SIZE &&
         place_among_open_axes(p, shape->names[axis], SIZE_MAX, 0) == SIZE_MAX;
}

/* Returns whether the probes so far add anything to what the file declares. */
static bool fill_gaps(const prober *p, size_t output, shown_shape *shape) {
  const history *h = &p->histories[p->input_count + output];
  *shape = declared_shape(kern_model_output(p->model, output));
  if (h->changes_rank || (shape->has_rank && shape->rank != h->rank)) return false;
  bool adds = !shape->has_rank;
  for (size_t axis = shape->rank; axis < h->rank; axis++) shape->sizes[axis] = OPEN_SIZE;
  shape->has_rank = true, shape->rank = h->rank;
  for (size_t axis = 0; axis < h->rank; axis++) {
    if (!has_gap(p, shape, axis)) continue;
    if (is_steady(p, h, axis))
      shape->sizes[axis] = (int64_t)h->sizes[0][axis], shape->names[axis] = NULL, adds = true;
    else if (shape->names[axis] == NULL)
      adds |= (shape->names[axis] = name_that_it_follows(p, h, axis)) != NULL;
  }
  return adds;
}

static bool has_any_gap(const prober *p, const shown_shape *shapes) {
  for (size_t i = 0; i < p->output_count; i++) {
    if (!shapes[i].has_rank) return true;
    for (size_t axis = 0; axis < shapes[i].rank; axis++)
      if (has_gap(p, &shapes[i], axis)) return true;
  }
  return false;
}

/* A further probe can only disprove what the earlier ones suggest. */
static void probe_sizes(prober *p, bool has_open_axes, shown_shape *shapes) {
  bool may_add = true;
  for (size_t probe = 0; may_add && probe < (has_open_axes ? PROBE_COUNT : 1); probe++) {
    if (!try_probe(p, probe, true) && !try_probe(p, probe, false)) continue;
    if (has_open_axes && p->probe_count == 1) continue;
    may_add = false;
    for (size_t i = 0; i < p->output_count; i++) may_add |= fill_gaps(p, i, &shapes[i]);
  }
}

kern_status infer_output_shapes(const kern_model *model, shown_shape *shapes) {
  prober p = {model, .input_count = count_tensors(kern_model_input, model),
              .output_count = count_tensors(kern_model_output, model)};
  for (size_t i = 0; i < p.output_count; i++) shapes[i] = declared_shape(kern_model_output(model, i));
  bool has_open_axes = false;
  for (size_t i = 0; i < p.input_count; i++) {
    if (kern_model_input(model, i)->has_open_rank) return KERN_OK;
    has_open_axes |= kern_model_input(model, i)->open_axes != 0;
  }
  if (!has_any_gap(&p, shapes)) return KERN_OK;
  p.histories = calloc(p.input_count + p.output_count, sizeof *p.histories);
  p.tensors = calloc(p.input_count + p.output_count, sizeof *p.tensors);
  const kern_status status =
      p.histories && p.tensors ? from_kern(kern_runner_create(model, &p.runner)) : OUT_OF_MEMORY;
  if (status == KERN_OK) probe_sizes(&p, has_open_axes, shapes);
  kern_runner_destroy(p.runner);
  free(p.histories);
  free(p.tensors);
  return status;
}
