#include "model/operators/vision/pool.h"

#include "model/operators/vision/long_average.h"
#include "operators/scales.h"

typedef struct {
  window_step window;
  const binding *bound;
} pool_step;

static void run_pool(const step *s, const step_args *args) {
  const pool_step *pool = s->details;
  FOR_EACH_RECTANGLE(s, args, args->items,
                     pool->bound->kernel->code.pool(&(kern_pool_args){sizeof(kern_pool_args), r}));
}

kern_status add_pool(planner *p, const pool_request *request) {
  tensor *x = request->x, *y = request->y;
  const kern_operator op = request->op;
  const window *w = request->window;
  const size_t *image = request->image, *result = request->result;
  const size_t channels = image[3];
  const uint64_t area =
      (uint64_t)min_size((size_t)w->taps[0], image[1]) * min_size((size_t)w->taps[1], image[2]);
  const bool is_long = op == KERN_OPERATOR_AVERAGE_POOL && !is_quantized(x) && area > AVERAGED_BLOCK;
  if (area > KERN_MAX_POOL_AREA && !is_long)
    return REFUSE("its window has more than the limit of %d pixels", KERN_MAX_POOL_AREA);
  kern_shape shape = {.op = op,
                      .type = x->type,
                      .input_channels = channels,
                      .output_channels = 1,
                      .kernel_height = (uint32_t)w->taps[0],
                      .kernel_width = (uint32_t)w->taps[1],
                      .stride_height = (uint32_t)w->stride[0],
                      .stride_width = (uint32_t)w->stride[1],
                      .dilation_height = 1,
                      .dilation_width = 1,
                      .max_pad_height = (uint32_t)max_size((size_t)w->before[0], (size_t)w->after[0]),
                      .max_pad_width = (uint32_t)max_size((size_t)w->before[1], (size_t)w->after[1]),
                      .input_zero_point = x->q.zero_point,
                      .min = request->clamp.min,
                      .max = request->clamp.max};
  if (is_quantized(x)) {
    shape.rounding = rounding_of(scheme_of(p));
    shape.large_scales = request->scale.shift < 32;
    shape.output_zero_point = y->q.zero_point;
    shape.output_min = (int32_t)bound_in(y, request->clamp.min);
    shape.output_max = (int32_t)bound_in(y, request->clamp.max);
  }
  pool_step s = {.window = {.image = {&shape, .input_height = image[1], .input_width = image[2],
                                      .pad_top = (size_t)w->before[0], .pad_left = (size_t)w->before[1],
                                      .output_height = result[1], .output_width = result[2]},
                            .batch = image[0]}};
  const uint64_t work = work_of(element_count(y), 4 * area);
  operand input = in_pixels(x), output = in_pixels(y);
  input.pitch = output.pitch = channels * element_size(x); /* a mean's pixel may be several axes, or none */
  step_request r = {.inputs = OPERANDS(input),
                    .outputs = OPERANDS(output),
                    .division = divide_windows(&s.window, work),
                    .folding_work = work};
  if (is_long) return add_long_average(p, &shape, s.window, r);

  binding *bound = NULL;
  TRY(binding_create(sizeof *bound, context_of(p), &shape, NULL, &(kern_constants){.scales = &request->scale},
                     &bound));
  s.bound = bound;
  s.window.image.shape = &bound->shape;
  s.window.image.constants = bound->constants;

  r.run = run_pool;
  r.details = &s, r.details_size = sizeof s;
  return add_step_with(p, bound, r);
}

static kern_status infer(node *n) {
  pool_options *o = n->options;
  TRY(require_rank(n->inputs[0], "input", 4));
  if (is_quantized(output_of(n)) && !is_unbounded(o->clamp) && !is_usable_scale(output_of(n)->q.scale))
    return REFUSE("it has a fused activation, so its output needs a scale");
  return infer_window(n, &o->window, last_size(n->inputs[0]));
}

/* Where windows overlap much, pooling down the columns and then along the rows takes far fewer taps. That
 * would round an average of bytes twice, and add floats in another order than the exact mode has. */
static bool is_better_in_two(const planner *p, const node *n) {
  enum { PASS_TAPS = 6 }; /* what storing and loading the columns' results costs */
  const pool_options *o = n->options;
  const size_t *from = n->inputs[0]->shape.dims, *to = output_of(n)->shape.dims;
  const uint64_t rows = min_size((size_t)o->window.taps[0], from[1]),
                 columns = min_size((size_t)o->window.taps[1], from[2]);
  if (o->is_average && (is_quantized(output_of(n)) || p->settings->is_exact)) return false;
  return (rows + PASS_TAPS) * from[2] + columns * to[2] < rows * columns * to[2];
}

static kern_status lower(planner *p, const node *n) {
  const pool_options *o = n->options;
  tensor *x = n->inputs[0], *y = output_of(n);
  window along = o->window, down = o->window;
  pool_request r = {o->is_average ? KERN_OPERATOR_AVERAGE_POOL : KERN_OPERATOR_MAX_POOL,
                    &along,
                    o->clamp,
                    to_fixed_point(0, scheme_of(p)),
                    x,
                    y,
                    x->shape.dims,
                    y->shape.dims};
  if (is_better_in_two(p, n)) {
    along.taps[0] = along.stride[0] = down.taps[1] = down.stride[1] = 1;
    along.before[0] = along.after[0] = down.before[1] = down.after[1] = 0;
    extents shape = x->shape;
    shape.dims[1] = y->shape.dims[1];
    TRY(new_tensor(p->graph, x, shape, &r.x));
    r.image = r.x->shape.dims;
    TRY(add_pool(p, &(pool_request){r.op, &down, NO_CLAMP, r.scale, x, r.x, x->shape.dims, r.image}));
  }
  return add_pool(p, &r);
}

const node_kind pool_kind = {.options_size = sizeof(pool_options),
                             .types = F32_TYPE | Q8_TYPES,
                             .flags = CLAMPS | TAKES_OPEN_SIZES,
                             .infer = infer,
                             .lower = lower};
