/* Where each output row and column comes from is worked out while planning. */
#include "model/operators/vision/resize.h"

#include "model/plan/copy.h"

#include <math.h>
#include <string.h>

static kern_status infer(node *n) {
  const resize_options *o = n->options;
  TRY(require_rank(n->inputs[0], "input", 4));
  TRY(require_integers(n->inputs[1], "size", 2));
  if (o->is_bilinear && o->aligns_corners && o->has_half_pixels)
    return REFUSE("it has both align_corners and half_pixel_centers");
  extents shape = n->inputs[0]->shape;
  for (size_t axis = 0; axis < 2; axis++) set_size(&shape, 1 + axis, sym_at(n->inputs[1], axis));
  return set_shape(output_of(n), shape);
}

static uint32_t within(float position, size_t inputs) {
  return (uint32_t)min_size((size_t)fmaxf(position, 0), inputs - 1);
}

/* The casts keep each result a float, as in LiteRT, also where the CPU would hold more. */
static kern_blend source_of(const resize_options *o, bool is_fixed_point, size_t inputs, size_t outputs,
                            size_t index) {
  const size_t ends = o->aligns_corners && outputs > 1, from = inputs - ends, to = outputs - ends;
  const float scale = (float)from / (float)to, half = o->has_half_pixels ? 0.5f : 0;
  float position = (float)(((float)index + half) * scale);
  if (!o->is_bilinear) {
    const uint32_t nearest = within(o->aligns_corners ? roundf(position) : floorf(position), inputs);
    return (kern_blend){nearest, nearest, 0};
  }
  position -= half;
  if (is_fixed_point) { /* the int8 reference keeps ten bits of the scale's fraction */
    const int64_t pace = (1024 * (int64_t)from + (int64_t)(to / 2)) / (int64_t)to;
    const int64_t fixed = (int64_t)index * pace + (o->has_half_pixels ? pace / 2 - 512 : 0);
    position = (float)fixed / 1024;
  }
  return (kern_blend){within(floorf(position), inputs), within(ceilf(position), inputs),
                      position - floorf(position)};
}

/* The items are the output's pixels, in whole rows. */
typedef struct {
  const binding *bound; /* NULL for the nearest neighbour */
  const kern_blend *rows, *columns;
  size_t input_height, input_width, height, width, pixel_bytes;
} resize_step;

/* The first pixels of the two input rows under a row of the output, which are numbered through the batch. */
static span rows_under(const resize_step *s, size_t line) {
  const kern_blend row = s->rows[line % s->height];
  const size_t top = line / s->height * s->input_height;
  return (span){(top + row.first) * s->input_width, (top + row.second) * s->input_width};
}

static span pixels_read(const step *given, span items) {
  const resize_step *s = given->details;
  return (span){rows_under(s, items.begin / s->width).begin,
                rows_under(s, (items.end - 1) / s->width).end + s->input_width};
}

static inline void copy_nearest(const resize_step *s, const char *from, size_t from_pitch, char *to,
                                size_t to_pitch, size_t bytes) {
  const kern_blend *column = s->columns, *end = column + s->width;
  for (; column < end; column++, to += to_pitch) memcpy(to, from + column->first * from_pitch, bytes);
}

static void run_resize(const step *given, const step_args *args) {
  const resize_step *s = given->details;
  const size_t from_pitch = given->operands[0].pitch, to_pitch = first_output(given)->pitch;
  for (size_t line = args->items.begin / s->width; line < args->items.end / s->width; line++) {
    const span rows = rows_under(s, line);
    const char *top = args->inputs[0] + rows.begin * from_pitch;
    char *y = args->outputs[0] + line * s->width * to_pitch;
    if (s->bound)
      s->bound->kernel->code.resize(&(kern_resize_args){
          sizeof(kern_resize_args), &s->bound->shape, top, args->inputs[0] + rows.end * from_pitch,
          s->rows[line % s->height].fraction, s->columns, s->width, y});
    else
      WITH_COMMON_SIZE(bytes, s->pixel_bytes, copy_nearest(s, top, from_pitch, y, to_pitch, bytes));
  }
}

static kern_status add_resize(planner *p, const node *n, kern_blend *const sources[2]) {
  const resize_options *o = n->options;
  tensor *x = n->inputs[0], *y = output_of(n);
  const size_t *from = x->shape.dims, *to = y->shape.dims, pixel_bytes = from[3] * element_size(x);
  binding *bound = NULL;
  const kern_shape shape = {.op = KERN_OPERATOR_RESIZE, .type = x->type, .input_channels = from[3]};
  if (o->is_bilinear)
    TRY(binding_create(sizeof *bound, context_of(p), &shape, NULL, &(kern_constants){0}, &bound));
  const resize_step s = {bound, sources[0], sources[1], from[1], from[2], to[1], to[2], pixel_bytes};
  operand input = in_pixels(x), output = in_pixels(y);
  input.allows_gaps = output.allows_gaps = bound == NULL;
  return add_step(p, (step_request){.name = bound ? NULL : "nearest",
                                    .bound = bound,
                                    .run = run_resize,
                                    DETAILS(s),
                                    .owned = owned_binding(bound),
                                    .inputs = OPERANDS(input),
                                    .outputs = OPERANDS(output),
                                    .division = {to[0] * to[1] * to[2], to[2], .reads = pixels_read}});
}

static kern_status lower(planner *p, const node *n) {
  const tensor *x = n->inputs[0];
  const size_t *from = x->shape.dims, *to = output_of(n)->shape.dims;
  kern_blend *sources[2] = {NULL};
  for (size_t axis = 0; axis < 2; axis++) {
    TRY(ARENA_NEW(step_memory(p), sources[axis], to[1 + axis]));
    for (size_t i = 0; i < to[1 + axis]; i++)
      sources[axis][i] = source_of(n->options, p->settings->has_fixed_point && x->type == KERN_TYPE_S8,
                                   from[1 + axis], to[1 + axis], i);
  }
  return add_resize(p, n, sources);
}

static kern_status infer_blend(node *n) {
  extents shape = n->inputs[0]->shape;
  for (size_t axis = 1; axis <= 2; axis++)
    shape.dims[axis] = byte_count(n->inputs[axis]) / sizeof(kern_blend);
  return set_shape(output_of(n), shape);
}

static kern_status lower_blend(planner *p, const node *n) {
  kern_blend *sources[2] = {NULL};
  for (size_t axis = 0; axis < 2; axis++)
    TRY(arena_copy(step_memory(p), n->inputs[1 + axis]->data, byte_count(n->inputs[1 + axis]),
                   (void *)&sources[axis]));
  return add_resize(p, n, sources);
}

const node_kind blend_kind = {.options_size = sizeof(resize_options),
                              .types = F32_TYPE | Q8_TYPES,
                              .parameters = PARAMETERS_FROM(1),
                              .infer = infer_blend,
                              .lower = lower_blend};
const node_kind resize_kind = {.options_size = sizeof(resize_options),
                               .types = F32_TYPE | Q8_TYPES,
                               .parameters = PARAMETERS_FROM(1),
                               .flags = TAKES_OPEN_SIZES,
                               .infer = infer,
                               .lower = lower};
