/* AVERAGE_POOL_2D, MAX_POOL_2D and MEAN, which is a pool with one window to a row. */
#include "model/layers/copy.h"
#include "model/layers/layers.h"
#include "model/layers/long_average.h"
#include "model/tflite_names.h"
#include "operators/scales.h"

#include <math.h>

kern_status infer_pool(node *n) {
  TRY(require_rank(n->inputs[0], "input", 4));
  if (is_quantized(n->output) && isfinite(n->min) && !is_usable_scale(n->output->q.scale))
    return REFUSE("it has a fused activation, so its output needs a scale");
  return infer_window(n, last_dim(n->inputs[0]));
}

uint32_t reduced_axes(const node *n) {
  const int64_t rank = (int64_t)n->inputs[0]->shape.rank;
  uint32_t bits = 0;
  for (size_t i = 0; i < element_count(n->inputs[1]); i++)
    bits |= 1u << (integer_at(n->inputs[1], i) + rank) % rank;
  return bits;
}

kern_status infer_reduction(node *n) {
  const extents *from = &n->inputs[0]->shape;
  const tensor *axes = n->inputs[1];
  TRY(require_integers(axes, "axes", min_size(element_count(axes), (size_t)2 * KERN_MAX_RANK)));
  for (size_t i = 0, axis = 0; i < element_count(axes); i++)
    TRY(resolve_axis(integer_at(axes, i), from->rank, &axis));
  extents shape = {0};
  for (size_t i = 0; i < from->rank; i++) {
    const bool is_reduced = reduced_axes(n) >> i & 1;
    if (!is_reduced || n->keeps_dims) shape.dims[shape.rank++] = is_reduced ? 1 : from->dims[i];
  }
  return set_shape(n->output, shape);
}

typedef struct {
  window_step window;
  const binding *bound;
} pool_step;

static void run_pool(const step *s, const step_args *args) {
  const pool_step *pool = s->details;
  FOR_EACH_RECTANGLE(s, args, args->items,
                     pool->bound->kernel->code.pool(&(kern_pool_args){sizeof(kern_pool_args), r}));
}

/* `image` and `result` are the four dimensions that x and y are taken to have. */
static kern_status add_pool(planner *p, const node *n, kern_operator op, const window *w, kern_scale scale,
                            tensor *x, const size_t image[4], const size_t result[4]) {
  tensor *y = n->output;
  const size_t channels = image[3];
  const uint64_t area =
      (uint64_t)min_size((size_t)w->taps[0], image[1]) * min_size((size_t)w->taps[1], image[2]);
  const bool is_long = op == KERN_OPERATOR_AVERAGE_POOL && !is_quantized(x) && area > AVERAGED_BLOCK;
  if (area > KERN_MAX_POOL_AREA && !is_long)
    return REFUSE("its window has more than the limit of %d pixels", KERN_MAX_POOL_AREA);
  kern_shape shape = {.op = op,
                      .type = (kern_type)x->type,
                      .input_channels = channels,
                      .output_channels = 1,
                      .kernel_height = (uint32_t)w->taps[0],
                      .kernel_width = (uint32_t)w->taps[1],
                      .stride_height = (uint32_t)w->stride[0],
                      .stride_width = (uint32_t)w->stride[1],
                      .dilation_height = 1,
                      .dilation_width = 1,
                      .max_pad_height = (uint32_t)w->after[0],
                      .max_pad_width = (uint32_t)w->after[1],
                      .input_zero_point = x->q.zero_point,
                      .min = n->min,
                      .max = n->max};
  if (is_quantized(x)) {
    shape.rounding = rounding_of(model_scheme(p));
    shape.large_scales = scale.shift < 32;
    shape.output_zero_point = y->q.zero_point;
    shape.output_min = (int32_t)bound_in(y, n->min);
    shape.output_max = (int32_t)bound_in(y, n->max);
  }
  pool_step s = {.window = {.image = {&shape, .input_height = image[1], .input_width = image[2],
                                      .pad_top = (size_t)w->before[0], .pad_left = (size_t)w->before[1],
                                      .output_height = result[1], .output_width = result[2]},
                            .batch = image[0]}};
  const uint64_t work = work_of(element_count(y), 4 * area);
  step_request r = {.a = in_pixels(x),
                    .y = in_pixels(y),
                    .division = divide_windows(&s.window, work),
                    .folding_work = work};
  r.a.pitch = r.y.pitch = channels * element_size(x); /* a MEAN's pixel may be several axes, or none */
  if (is_long) return add_long_average(p, &shape, s.window, r);

  binding *bound = NULL;
  TRY(binding_create(sizeof *bound, p->model->ctx, &shape, NULL, (kern_constants){.scales = &scale}, &bound));
  s.bound = bound;
  s.window.image.shape = &bound->shape;
  s.window.image.constants = bound->constants;
  r.kernel = &bound->kernel->info;
  r.run = run_pool;
  r.details = &s, r.details_size = sizeof s;
  r.owned = owned_binding(bound);
  return add_step(p, r);
}

kern_status lower_pool(planner *p, const node *n) {
  const kern_operator op = n->code == OP_MAX_POOL_2D ? KERN_OPERATOR_MAX_POOL : KERN_OPERATOR_AVERAGE_POOL;
  return add_pool(p, n, op, &n->window, to_fixed_point(0, model_scheme(p)), n->inputs[0],
                  n->inputs[0]->shape.dims, n->output->shape.dims);
}

/* LiteRT's reference divides its fixed-point multiplier by the count, after a shift that keeps most of the
 * bits. */
static kern_scale scale_of_mean(const planner *p, double ratio, size_t count) {
  if (!p->is_exact || ratio > SATURATING_SCALE)
    return to_fixed_point(cap_scale(ratio / (double)count), model_scheme(p));
  const kern_scale whole = to_fixed_point(ratio, KERN_REQUANTIZE_TFLITE);
  const uint32_t shift = (uint32_t)min_size((size_t)ilogb((double)count), 62 - whole.shift);
  return (kern_scale){(float)(ratio / (double)count),
                      (int32_t)(((uint64_t)whole.multiplier << shift) / count), whole.shift + shift};
}

/* Gives x's shape as the axes before the reduced ones, those, and the axes after them. If the reduced axes
 * are not neighbours, x becomes a copy that has them first. */
static kern_status gather_reduced_axes(planner *p, uint32_t axes, tensor **x, size_t *outer, size_t *count) {
  const extents from = (*x)->shape;
  size_t first = from.rank, end = 0;
  *count = 1;
  for (size_t i = 0; i < from.rank; i++) {
    if (!(axes >> i & 1) || from.dims[i] == 1) continue;
    first = min_size(first, i);
    end = i + 1;
    *count *= from.dims[i];
  }
  const bool are_neighbours = elements_between(&from, first, end) == *count;
  *outer = are_neighbours && end > 0 ? elements_between(&from, 0, first) : 1;
  if (are_neighbours) return KERN_OK;
  copy_pattern pattern = {0};
  for (uint32_t pass = 0; pass < 2; pass++)
    for (size_t i = 0; i < from.rank; i++)
      if ((axes >> i & 1) != pass)
        pattern.axes[pattern.rank++] = (copy_axis){from.dims[i], stride_of(&from, i), 0};
  fill_in_order(&pattern);
  tensor *source = *x;
  TRY(new_tensor(p->scratch, source, (extents){2, {*count, element_count(source) / *count}}, x));
  return add_copy(p, pattern, source, *x);
}

kern_status lower_mean(planner *p, const node *n) {
  tensor *x = n->inputs[0];
  size_t outer = 1, count = 1;
  TRY(gather_reduced_axes(p, reduced_axes(n), &x, &outer, &count));
  const size_t inner = element_count(x) / outer / count;
  const double ratio = is_quantized(x) ? x->q.scale / n->output->q.scale : 0;
  const window row = {.taps = {1, (int64_t)count}, .stride = {1, 1}};
  return add_pool(p, n, is_quantized(x) ? KERN_OPERATOR_MEAN : KERN_OPERATOR_AVERAGE_POOL, &row,
                  scale_of_mean(p, ratio, count), x, (size_t[]){1, outer, count, inner},
                  (size_t[]){1, outer, 1, inner});
}
