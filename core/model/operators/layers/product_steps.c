#include "model/operators/layers/product_steps.h"

#include "model/operators/elementwise/map_step.h"
#include "model/operators/layers/dense_split.h"
#include "model/operators/layers/dynamic_range.h"
#include "operators/conv.h"
#include "operators/product.h"

#include <string.h>

enum { RESIDUAL = 1, SCALES, INPUTS };

typedef struct {
  window_step window;
  const product *op;
  const binding *curve; /* or NULL */
  size_t curve_rows, sums_offset;
  size_t residual_columns;
  dense_split split;
  size_t pixels_per_scale; /* of 8-bit inputs under floats; else 0 */
  size_t patch_rows, patch_pitch,
      patches_offset; /* how many are copied at a time, and where in the scratch; or 0 */
} product_step;

/* ---- Patches ---- */

/* One row of a window, from input column `x`, which wraps around on the padding. `row` is NULL on the
 * padding. */
static void copy_taps(const rectangle *r, const char *row, size_t x, size_t pitch, size_t bytes, int padding,
                      char *to) {
  const size_t taps = r->shape->kernel_width, dilation = r->shape->dilation_width;
  if (row && dilation == 1 && pitch == bytes && x < r->input_width && taps <= r->input_width - x) {
    memcpy(to, row + x * pitch, taps * bytes);
    return;
  }
  for (size_t tap = 0; tap < taps; tap++, x += dilation, to += bytes)
    if (row && x < r->input_width)
      memcpy(to, row + x * pitch, bytes);
    else
      memset(to, padding, bytes);
}

static void copy_patches(const step *s, const step_args *args, span pixels, int padding, char *to) {
  const product_step *d = s->details;
  const rectangle *r = &d->window.image;
  const kern_shape *w = r->shape;
  const size_t pitch = s->operands[0].pitch, bytes = w->input_channels * type_size(d->op->bound.shape.type);
  size_t x = pixels.begin % r->output_width, y = pixels.begin / r->output_width % r->output_height,
         image = pixels.begin / r->output_width / r->output_height;
  for (size_t pixel = pixels.begin; pixel < pixels.end; pixel++, to += d->patch_pitch) {

    for (size_t tap = 0, row = y * w->stride_height - r->pad_top; tap < w->kernel_height;
         tap++, row += w->dilation_height)
      copy_taps(r,
                row < r->input_height
                    ? args->inputs[0] + (image * r->input_height + row) * r->input_width * pitch
                    : NULL,
                x * w->stride_width - r->pad_left, pitch, bytes, padding, to + tap * w->kernel_width * bytes);
    if (++x < r->output_width) continue;
    x = 0;
    if (++y == r->output_height) y = 0, image++;
  }
}

/* Each call reads all the weights again, so large ones get more patches at a time than suit the first cache.
 */
static void plan_patches(const planner *p, const convolution_request *c, product_step *d) {
  enum { GRAIN = 24, FOR_FAR_WEIGHTS = 60, MOST_BYTES = 4 << 20 };
  const binding *bound = &d->op->bound;
  const size_t bytes = c->packed->depth * type_size(bound->shape.type);
  const bool are_near = bytes * bound->shape.output_channels <= machine_of(p)->l2_bytes;
  d->patch_pitch = (divide_up(bytes, CACHE_LINE) | 1) * CACHE_LINE;
  const size_t near_rows = round_up(machine_of(p)->l1d_bytes / d->patch_pitch + 1, GRAIN);
  d->patch_rows = min_size(are_near ? near_rows : FOR_FAR_WEIGHTS, divide_up(MOST_BYTES, d->patch_pitch));
  d->patches_offset = round_up(binding_scratch_size(bound), CACHE_LINE);
}

/* ---- A curve. Its kernel cannot work in place, so a few rows of sums at a time go to the scratch ---- */

/* Returns the bytes of the scratch, of which the product needs the first `own`. */
static size_t plan_curve(const convolution_request *c, size_t own, product_step *d) {
  enum { GRAIN = 12, MOST_ROWS = 240, MOST_BYTES = 2 << 20 };
  const size_t bytes = d->op->bound.shape.output_channels * sizeof(float), rows = byte_count(c->y) / bytes,
               most = max_size(min_size(MOST_BYTES / bytes, MOST_ROWS), GRAIN);
  d->curve_rows = min_size(round_up(divide_up(rows, divide_up(rows, most)), GRAIN), rows);
  d->sums_offset = round_up(max_size(own, binding_scratch_size(d->curve)), CACHE_LINE);
  return d->sums_offset + d->curve_rows * bytes;
}

static void run_with_curve(const product_step *d, kern_product_args a) {
  float *sums = (float *)((char *)a.call.scratch + d->sums_offset);
  const size_t columns = d->op->bound.shape.output_channels;
  kern_map_args rows = {{.scratch = a.call.scratch},
                        a.rows,
                        a.column_end - a.column_begin,
                        sums + a.column_begin,
                        NULL,
                        (float *)a.output + a.column_begin,
                        columns,
                        0,
                        a.output_stride,
                        1,
                        1};
  a.output = sums, a.output_stride = columns;
  product_run(d->op, &a);
  elementwise_run(d->curve, &rows);
}

/* ---- The step ---- */

static void multiply_share(const step *s, const step_args *args, dense_share share) {
  const product_step *d = s->details;
  const kern_type input = d->op->bound.shape.type, output = d->op->window.type;
  const size_t residual_pitch = s->operands[RESIDUAL].pitch, output_pitch = first_output(s)->pitch;
  kern_product_args a = {{.scratch = args->scratch},
                         .column_begin = share.channels.begin,
                         .column_end = share.channels.end,
                         .input_stride =
                             stride_in(input, d->patch_rows ? d->patch_pitch : s->operands[0].pitch),
                         .output_stride = stride_in(output, output_pitch),
                         .scale_step = d->pixels_per_scale == 1 && !d->patch_rows,
                         .residual_stride = stride_in(output, residual_pitch),
                         .residual_columns = d->residual_columns};
  for (size_t first = share.pixels.begin; first < share.pixels.end; first += a.rows) {
    a.rows = share.pixels.end - first;
    if (d->curve) a.rows = min_size(a.rows, d->curve_rows);
    if (d->pixels_per_scale)
      a.scales = (const kern_row_scale *)args->inputs[SCALES] + first / d->pixels_per_scale;
    if (d->pixels_per_scale && !a.scale_step)
      a.rows = min_size(a.rows, d->pixels_per_scale - first % d->pixels_per_scale);
    if (d->patch_rows) {
      a.rows = a.rows > d->patch_rows && a.rows < 2 * d->patch_rows ? divide_up(a.rows, 2)
                                                                    : min_size(a.rows, d->patch_rows);
      copy_patches(s, args, (span){first, first + a.rows}, a.scales ? a.scales->zero_point : 0,
                   (char *)args->scratch + d->patches_offset);
    }
    a.input = d->patch_rows ? (char *)args->scratch + d->patches_offset
                            : args->inputs[0] + first * s->operands[0].pitch;
    a.output = args->outputs[0] + first * output_pitch;
    if (d->residual_columns) a.residual = (const float *)(args->inputs[RESIDUAL] + first * residual_pitch);

    if (d->curve)
      run_with_curve(d, a);
    else
      product_run(d->op, &a);
  }
}

static void run_product(const step *s, const step_args *args) {
  const product_step *d = s->details;
  for (span items = args->items; items.begin < items.end;)
    multiply_share(s, args, take_share(&d->window, &d->split, &items));
}

kern_status add_product_step(planner *p, const convolution_request *c) {
  const product *op = operator_of(c);
  const binding *bound = &op->bound;
  const bool is_dynamic = bound->shape.type != op->window.type;
  product_step d = {windows_of(c, &op->window), op,
                    .residual_columns = c->residual ? last_dim(c->residual) : 0};
  quantized_input x = {.bytes = c->x};
  if (is_dynamic) TRY(quantize_input(p, c, &x));
  d.pixels_per_scale = x.pixels_per_scale;
  if (c->curve) TRY(find_curve(p, c->curve, c->y, &d.curve));
  if (is_pointwise(&op->window))
    join_pointwise_rows(&d.window.image, &d.window.batch);
  else
    plan_patches(p, c, &d);
  const size_t grain = pixel_grain_of(&d.window);
  d.split = split_for(p, c, grain == 1 ? max_size(bound->kernel->code.row_step, 1) : grain,
                      column_step_of(bound), false);
  operand inputs[INPUTS] = {in_pixels(x.bytes), in_pixels(c->residual), whole(x.scales)},
          output = in_pixels(c->y);
  step_request r = dense_request(c, &d.window, d.split, inputs, &output);
  if (d.split.pixel_pieces == 0) r.division.grain = d.split.pixel_grain;
  r.name = "product";
  r.details = &d, r.details_size = sizeof d;
  r.inputs.count = INPUTS;
  r.kernel = &bound->kernel->info;
  r.run = run_product;
  r.scratch_bytes =
      d.patch_rows ? d.patches_offset + d.patch_rows * d.patch_pitch : binding_scratch_size(bound);
  if (d.curve) r.scratch_bytes = plan_curve(c, r.scratch_bytes, &d);
  return add_step(p, r);
}
