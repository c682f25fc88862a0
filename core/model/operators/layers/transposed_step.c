#include "model/operators/layers/transposed_step.h"

#include "operators/conv.h"
#include "operators/dwconv.h"

/* A phase may have no taps, as with a stride longer than the window. It gets one that lies on the padding. */
static phase_axis axis_of_phase(const window *w, size_t axis, int64_t first, int64_t outputs) {
  const int64_t stride = w->stride[axis], dilation = w->dilation[axis], place = first + w->before[axis];
  const int64_t common = (int64_t)common_divisor((size_t)stride, (size_t)dilation),
                tap_step = stride / common, count = (outputs - first + stride - 1) / stride;
  int64_t first_tap = 0;
  while (first_tap < tap_step && (place - first_tap * dilation) % stride != 0) first_tap++;
  if (first_tap == tap_step || first_tap >= w->taps[axis])
    return (phase_axis){first, count, -count, 1, 0, 0, 1, true};
  const int64_t taps = (w->taps[axis] - first_tap + tap_step - 1) / tap_step,
                last_tap = first_tap + (taps - 1) * tap_step;
  return (phase_axis){first,
                      count,
                      (place - last_tap * dilation) / stride,
                      taps,
                      last_tap,
                      taps > 1 ? tap_step : 0,
                      taps > 1 ? dilation / common : 1,
                      false};
}

typedef struct {
  phase_axis axes[2];
  void *op; /* a kern_conv or a kern_dwconv, both of which start with their binding */
  dwconv_path path;
} phase;

/* The items are the output's pixels. Where a phase has several pixels' channels, those count as one. */
typedef struct {
  phase *phases;
  size_t phase_count;
  window window;
  size_t input_sides[2], sides[2], piece_rows;
  bool is_depthwise;
} transposed_step;

/* Of the node's outputs in `wanted`: the first that is the phase's, how many are, and the inputs under
 * them. */
typedef struct {
  size_t first_output, outputs, first_input, inputs, padding;
} axis_share;

static axis_share share_of(const phase_axis *a, int64_t stride, int64_t inputs, span wanted) {
  const int64_t begin = ((int64_t)wanted.begin - a->first + stride - 1) / stride,
                end = ((int64_t)wanted.end - a->first + stride - 1) / stride;
  const int64_t start = a->start + begin, reach = a->start + end + reach_of_phase(a) - 1;
  const int64_t first = start > 0 ? start : 0, last = reach < inputs ? reach : inputs;
  return (axis_share){(size_t)(a->first + begin * stride), (size_t)(end - begin),
                      first < last ? (size_t)first : 0, first < last ? (size_t)(last - first) : 0,
                      (size_t)(first - start)};
}

/* `x` and `y` are the starts of one image. */
static rectangle rectangle_of(const step *given, const phase *ph, const char *x, char *y,
                              const span wanted[2]) {
  const transposed_step *s = given->details;
  axis_share shares[2];
  for (size_t axis = 0; axis < 2; axis++)
    shares[axis] =
        share_of(&ph->axes[axis], s->window.stride[axis], (int64_t)s->input_sides[axis], wanted[axis]);
  const size_t x_pitch = given->operands[0].pitch, y_pitch = first_output(given)->pitch;
  const binding *bound = ph->op;
  const size_t x_stride = stride_in(bound->shape.type, x_pitch),
               y_stride = stride_in(bound->shape.type, y_pitch);
  return (rectangle){&bound->shape,
                     bound->constants,
                     x + (shares[0].first_input * s->input_sides[1] + shares[1].first_input) * x_pitch,
                     shares[0].inputs,
                     shares[1].inputs,
                     s->input_sides[1] * x_stride,
                     x_stride,
                     shares[0].padding,
                     shares[1].padding,
                     y + (shares[0].first_output * s->sides[1] + shares[1].first_output) * y_pitch,
                     shares[0].outputs,
                     shares[1].outputs,
                     (size_t)s->window.stride[0] * s->sides[1] * y_stride,
                     (size_t)s->window.stride[1] * y_stride};
}

static void run_phases(const step *given, const char *x, char *y, const span wanted[2]) {
  const transposed_step *s = given->details;
  for (phase *ph = s->phases; ph < s->phases + s->phase_count; ph++) {
    const rectangle r = rectangle_of(given, ph, x, y, wanted);
    if (is_empty(&r)) continue;
    if (s->is_depthwise)
      dwconv_run_path(&ph->path, &r);
    else
      conv_run_part(&(conv_call){ph->op, &r, 1, .channel_end = r.shape->output_channels}, &r);
  }
}

static void run_transposed(const step *given, const step_args *args) {
  const transposed_step *s = given->details;
  const size_t height = s->sides[0], width = s->sides[1];
  for (size_t item = args->items.begin; item < args->items.end;) {
    const size_t image = item / width / height, y = item / width % height, x = item % width,
                 left = args->items.end - item;
    const size_t columns = min_size(width - x, left),
                 rows = columns < width ? 1 : min_size(min_size(left / width, height - y), s->piece_rows);
    run_phases(given,
               args->inputs[0] + image * s->input_sides[0] * s->input_sides[1] * given->operands[0].pitch,
               args->outputs[0] + image * height * width * first_output(given)->pitch,
               (span[]){{y, y + rows}, {x, x + columns}});
    item += rows * columns;
  }
}

/* The first input pixel of the row that lies `taps_before` above an output's own, or of the one after. */
static size_t pixel_under(const transposed_step *s, size_t item, int64_t taps_before, size_t rows_after) {
  const size_t line = item / s->sides[1], height = s->input_sides[0];
  const int64_t place = (int64_t)(line % s->sides[0]) + s->window.before[0] - taps_before;
  const size_t row = (size_t)(place > 0 ? place / s->window.stride[0] : 0) + rows_after;
  return (line / s->sides[0] * height + min_size(row, height)) * s->input_sides[1];
}

static span pixels_read(const step *given, span items) {
  const transposed_step *s = given->details;
  return (span){pixel_under(s, items.begin, (s->window.taps[0] - 1) * s->window.dilation[0], 0),
                pixel_under(s, items.end - 1, 0, 1)};
}

static void choose_paths(step *given, size_t items) {
  static char nowhere;
  const transposed_step *s = given->details;
  const span typical[] = {{0, min_size(min_size(divide_up(items, s->sides[1]), s->piece_rows), s->sides[0])},
                          {0, s->sides[1]}};
  for (phase *ph = s->phases; s->is_depthwise && ph < s->phases + s->phase_count; ph++) {
    rectangle r = rectangle_of(given, ph, &nowhere, &nowhere, typical);
    r.output_height = max_size(r.output_height, 1);
    ph->path = dwconv_choose_path(ph->op, r);
  }
}

static kern_status infer_packed(node *n) {
  extents shape;
  TRY(read_shape(n->inputs[1], &shape));
  return set_shape(output_of(n), shape);
}

void find_phase_axes(const packed_transposed_options *o, size_t index, const tensor *y, phase_axis axes[2]) {
  axes[0] = axis_of_phase(&o->window, 0, (int64_t)(index / o->across), (int64_t)y->shape.dims[1]);
  axes[1] = axis_of_phase(&o->window, 1, (int64_t)(index % o->across), (int64_t)y->shape.dims[2]);
}

static kern_status lower_packed(planner *p, const node *n) {
  enum { FEW_ROWS = 4 };
  const packed_transposed_options *o = n->options;
  tensor *x = n->inputs[0], *y = output_of(n);
  const size_t *from = x->shape.dims, *to = y->shape.dims, together = o->together;
  const size_t stride = (size_t)o->window.stride[0], row_bytes = to[2] * to[3] * element_size(y);
  transposed_step s = {NULL,
                       o->down * o->across,
                       o->window,
                       {from[1], from[2]},
                       {to[1], to[2] / together},
                       stride * max_size(machine_of(p)->l2_bytes / 2 / stride / row_bytes, 1),
                       o->phases[0]->form == DEPTHWISE_LAYER};
  s.window.stride[1] /= (int64_t)together;
  TRY(ARENA_NEW(step_memory(p), s.phases, s.phase_count));
  for (size_t i = 0; i < s.phase_count; i++) {
    find_phase_axes(o, i, y, s.phases[i].axes);
    s.phases[i].op = o->phases[i]->groups[0].op;
  }
  const uint64_t weight_count = o->weight_count;
  const uint64_t multiply_adds = work_of(element_count(x) / last_dim(x), weight_count);
  const bool has_many_rows = to[0] * to[1] >= FEW_ROWS * stride;
  return add_step(
      p, (step_request){.name = "transposed",
                        .kernel = &((const binding *)s.phases[0].op)->kernel->info,
                        .run = run_transposed,
                        DETAILS(s),
                        .inputs = OPERANDS(in_pixels(x)),
                        .outputs =
                            OPERANDS(together > 1 ? in_items_of(row_bytes / s.sides[1], y) : in_pixels(y)),
                        .division = {to[0] * to[1] * s.sides[1], has_many_rows ? stride * s.sides[1] : 1,
                                     pixels_read, multiply_adds / (is_quantized(y) ? 4 : 1) + byte_count(y),
                                     weight_count * element_size(x)},
                        .choose_path = choose_paths,
                        .multiply_adds = multiply_adds,
                        .folding_work = work_of(element_count(y), weight_count / to[3])});
}

const node_kind packed_transposed_kind = {.options_size = sizeof(packed_transposed_options),
                                          .parameters = PARAMETERS_FROM(1),
                                          .flags = TAKES_OPEN_SIZES,
                                          .infer = infer_packed,
                                          .lower = lower_packed};
