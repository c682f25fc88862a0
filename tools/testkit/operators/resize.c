/* One row of a bilinear resize: `n` pixels from two rows of `width`. The blends are in `slopes`, and the last
 * of them is the one between the rows. */
#include "testkit/arithmetic.h"
#include "testkit/direct.h"
#include "testkit/draw.h"
#include "testkit/names.h"

#include <math.h>

static void draw(problem *p, const draw_request *request) {
  *p = (problem){.op = p->op,
                 .batch = 1,
                 .height = 2,
                 .layer = {.type = request->type},
                 .requantize = {.type = request->type}};
  p->layer.channels = draw_channels(request);
  p->width = random_between(request->r, 1, 9);
  p->n = random_between(request->r, 1, request->is_large ? 999 : 19);
}

static kern_shape shape(const problem *p) {
  return (kern_shape){.op = p->op, .type = p->layer.type, .input_channels = p->layer.channels};
}

static layout output_layout(const problem *p) {
  const bool is_float = p->layer.type == KERN_TYPE_F32;
  return (layout){p->n, p->layer.channels, p->layer.channels, is_float ? sizeof(float) : 1, is_float};
}

static void allocate(problem *p, placement place) {
  p->input = tensor_create(2 * p->width, p->layer.channels, 0, output_layout(p).element_size, place);
  p->slopes = buffer_create((p->n + 1) * sizeof(kern_blend), place);
}

static void adjust(problem *p, bool for_checking, rng *r) {
  (void)for_checking;
  (p->layer.type == KERN_TYPE_F32 ? fill_floats : fill_bytes)(&p->input, r);
  for (size_t i = 0; i <= p->n; i++) { /* quarters give ties */
    const uint32_t first = random_below(r, (uint32_t)p->width), second = random_below(r, (uint32_t)p->width);
    ((kern_blend *)p->slopes.data)[i] =
        (kern_blend){first, second, one_in(r, 2) ? (float)random_below(r, 4) / 4 : fabsf(random_unit(r))};
  }
}

static float blend(float first, float second, float fraction) {
  const float difference = second - first, part = difference * fraction;
  return first + part;
}

static expectation expect(const problem *p, size_t pixel, size_t c, float_order order) {
  (void)order;
  const kern_blend *blends = p->slopes.data, column = blends[pixel];
  float rows[2];
  for (size_t y = 0; y < 2; y++)
    rows[y] = blend((float)element_at(p->input.data, p->layer.type,
                                      (y * p->width + column.first) * p->layer.channels + c),
                    (float)element_at(p->input.data, p->layer.type,
                                      (y * p->width + column.second) * p->layer.channels + c),
                    column.fraction);
  const float value = blend(rows[0], rows[1], blends[p->n].fraction);
  return (expectation){.value = p->layer.type == KERN_TYPE_F32 ? value : rintf(value)};
}

static void describe(const problem *p, FILE *to) {
  fprintf(to, "%s/%zux%zu/to%zu", type_name(p->layer.type), p->width, p->layer.channels, p->n);
}

static kern_status run(const instance *i) {
  const problem *p = i->problem;
  const kern_blend *blends = p->slopes.data;
  const char *rows = p->input.data;
  kern_kernel_code(i->kernel)->resize(
      &(kern_resize_args){sizeof(kern_resize_args), &((const direct_kernel *)i->op)->shape, rows,
                          rows + p->input.bytes / 2, blends[p->n].fraction, blends, p->n, p->output.data});
  return KERN_OK;
}

const operator_kit resize_kit = {KERN_OPERATOR_RESIZE,
                                 "resize",
                                 EVERY_TYPE,
                                 .draw = draw,
                                 .shape = shape,
                                 .output_layout = output_layout,
                                 .allocate = allocate,
                                 .adjust = adjust,
                                 .expect = expect,
                                 .label = describe,
                                 .describe = describe,
                                 .create = direct_create,
                                 .run = run,
                                 .destroy = direct_destroy,
                                 .is_called_directly = true};
