/* RESIZE_BILINEAR and RESIZE_NEAREST_NEIGHBOR. Where each output row and column comes from is worked out at
 * loading. */
#include "model/layers/layers.h"
#include "model/tflite_names.h"

#include <math.h>
#include <string.h>

kern_status infer_resize(node *n) {
  TRY(require_rank(n->inputs[0], "input", 4));
  TRY(require_integers(n->inputs[1], "size", 2));
  if (n->code == OP_RESIZE_BILINEAR && n->aligns_corners && n->has_half_pixels)
    return REFUSE("it has both align_corners and half_pixel_centers");
  extents shape = n->inputs[0]->shape;
  for (size_t axis = 0; axis < 2; axis++) shape.dims[1 + axis] = to_dimension(integer_at(n->inputs[1], axis));
  return set_shape(n->output, shape);
}

static uint32_t within(float position, size_t inputs) {
  return (uint32_t)min_size((size_t)fmaxf(position, 0), inputs - 1);
}

/* The casts keep each result a float, as in LiteRT, also where the CPU would hold more. */
static kern_blend source_of(const node *n, bool is_fixed_point, size_t inputs, size_t outputs, size_t index) {
  const size_t ends = n->aligns_corners && outputs > 1, from = inputs - ends, to = outputs - ends;
  const float scale = (float)from / (float)to, half = n->has_half_pixels ? 0.5f : 0;
  float position = (float)(((float)index + half) * scale);
  if (n->code == OP_RESIZE_NEAREST_NEIGHBOR) {
    const uint32_t nearest = within(n->aligns_corners ? roundf(position) : floorf(position), inputs);
    return (kern_blend){nearest, nearest, 0};
  }
  position -= half;
  if (is_fixed_point) { /* the int8 reference keeps ten bits of the scale's fraction */
    const int64_t pace = (1024 * (int64_t)from + (int64_t)(to / 2)) / (int64_t)to;
    const int64_t fixed = (int64_t)index * pace + (n->has_half_pixels ? pace / 2 - 512 : 0);
    position = (float)fixed / 1024;
  }
  return (kern_blend){within(floorf(position), inputs), within(ceilf(position), inputs),
                      position - floorf(position)};
}

typedef struct {
  const binding *bound; /* NULL for the nearest neighbour */
  threads *pool;
  const kern_blend *rows, *columns;
  size_t batch, input_height, height, width;
  size_t pixel_bytes, input_row_bytes;
} resize_step;

typedef struct {
  const resize_step *step;
  const char *x;
  char *y;
} resize_call;

static void run_rows(void *argument, size_t begin, size_t end) {
  const resize_call *call = argument;
  const resize_step *s = call->step;
  for (size_t line = begin; line < end; line++) {
    const kern_blend row = s->rows[line % s->height];
    const char *image = call->x + line / s->height * s->input_height * s->input_row_bytes,
               *top = image + row.first * s->input_row_bytes;
    char *y = call->y + line * s->width * s->pixel_bytes;
    if (s->bound)
      s->bound->kernel->code.resize(&(kern_resize_args){sizeof(kern_resize_args), &s->bound->shape, top,
                                                        image + row.second * s->input_row_bytes, row.fraction,
                                                        s->columns, s->width, y});
    else
      for (size_t i = 0; i < s->width; i++)
        memcpy(y + i * s->pixel_bytes, top + s->columns[i].first * s->pixel_bytes, s->pixel_bytes);
  }
}

static void run_resize(const void *details, const char *x, const char *unused,
                       char *y) { // NOLINT(readability-non-const-parameter)
  (void)unused;
  const resize_step *s = details;
  const size_t lines = s->batch * s->height;
  threads_split(s->pool, work_of(lines * s->width, 4 * (uint64_t)s->pixel_bytes), lines, 1, run_rows,
                &(resize_call){s, x, y});
}

kern_status lower_resize(planner *p, const node *n) {
  tensor *x = n->inputs[0], *y = n->output;
  const size_t *from = x->shape.dims, *to = y->shape.dims, pixel_bytes = from[3] * element_size(x);
  kern_blend *sources[2] = {NULL};
  for (size_t axis = 0; axis < 2; axis++) {
    TRY(ARENA_NEW(step_memory(p), sources[axis], to[1 + axis]));
    for (size_t i = 0; i < to[1 + axis]; i++)
      sources[axis][i] = source_of(n, p->is_exact && x->type == TYPE_S8, from[1 + axis], to[1 + axis], i);
  }
  binding *bound = NULL;
  const kern_shape shape = {
      .op = KERN_OPERATOR_RESIZE, .type = (kern_type)x->type, .input_channels = from[3]};
  if (n->code == OP_RESIZE_BILINEAR)
    TRY(binding_create(sizeof *bound, p->model->ctx, &shape, NULL, (kern_constants){0}, &bound));
  const resize_step s = {bound, model_threads(p), sources[0],           sources[1], from[0], from[1], to[1],
                         to[2], pixel_bytes,      from[2] * pixel_bytes};
  return add_step(p, (step_request){.name = bound ? NULL : "nearest",
                                    .kernel = bound ? &bound->kernel->info : NULL,
                                    .run = run_resize,
                                    DETAILS(s),
                                    .owned = owned_binding(bound),
                                    .a = x,
                                    .y = y});
}
