/* The input is taken as three axes: those before the reduced ones, those, and the ones after them. A mean is
 * then a pool with one window to a row. */
#include "model/operators/reduce.h"

#include "model/operators/pool.h"
#include "model/plan/copy.h"
#include "operators/scales.h"

/* A bit for each. */
static kern_status find_axes(const node *n, uint32_t *bits) {
  const tensor *axes = n->inputs[1];
  TRY(require_integers(axes, "axes", min_size(element_count(axes), (size_t)2 * KERN_MAX_RANK)));
  *bits = 0;
  for (size_t i = 0, axis = 0; i < element_count(axes); i++) {
    TRY(resolve_axis(integer_at(axes, i), n->inputs[0]->shape.rank, &axis));
    *bits |= 1u << axis;
  }
  return KERN_OK;
}

static kern_status infer(node *n) {
  const reduce_options *o = n->options;
  const extents *from = &n->inputs[0]->shape;
  uint32_t axes = 0;
  TRY(find_axes(n, &axes));
  extents shape = {0};
  for (size_t i = 0; i < from->rank; i++)
    if (!(axes >> i & 1) || o->keeps_axes) shape.dims[shape.rank++] = axes >> i & 1 ? 1 : from->dims[i];
  return set_shape(output_of(n), shape);
}

typedef struct {
  tensor *x;
  size_t outer, count, inner;
} three_axes;

/* If the reduced axes are not neighbours, x is a copy of the input that has them first. */
static kern_status as_three_axes(planner *p, const node *n, three_axes *t) {
  const extents *from = &n->inputs[0]->shape;
  uint32_t axes = 0;
  TRY(find_axes(n, &axes));
  *t = (three_axes){n->inputs[0], 1, 1, 1};
  size_t first = from->rank, end = 0;
  for (size_t i = 0; i < from->rank; i++) {
    if (!(axes >> i & 1) || from->dims[i] == 1) continue;
    first = min_size(first, i);
    end = i + 1;
    t->count *= from->dims[i];
  }
  const bool are_neighbours = elements_between(from, first, end) == t->count;
  if (are_neighbours && end > 0) t->outer = elements_between(from, 0, first);
  t->inner = element_count(output_of(n)) / t->outer;
  if (are_neighbours) return KERN_OK;
  copy_pattern pattern = {0};
  for (uint32_t pass = 0; pass < 2; pass++)
    for (size_t i = 0; i < from->rank; i++)
      if ((axes >> i & 1) != pass)
        pattern.axes[pattern.rank++] = (copy_axis){from->dims[i], stride_of(from, i), 0};
  fill_in_order(&pattern);
  TRY(new_tensor(p->graph, n->inputs[0], (extents){2, {t->count, t->inner}}, &t->x));
  return add_copy(p, pattern, n->inputs[0], t->x);
}

/* LiteRT's reference divides its fixed-point multiplier by the count, after a shift that keeps most of the
 * bits. */
static kern_scale scale_of_mean(const planner *p, double ratio, size_t count) {
  if (!p->settings->is_exact || ratio > SATURATING_SCALE)
    return to_fixed_point(cap_scale(ratio / (double)count), scheme_of(p));
  const kern_scale whole = to_fixed_point(ratio, KERN_REQUANTIZE_TFLITE);
  const uint32_t shift = (uint32_t)min_size((size_t)ilogb((double)count), 62 - whole.shift);
  return (kern_scale){(float)(ratio / (double)count),
                      (int32_t)(((uint64_t)whole.multiplier << shift) / count), whole.shift + shift};
}

static kern_status lower_mean(planner *p, const node *n) {
  three_axes t;
  TRY(as_three_axes(p, n, &t));
  const double ratio = is_quantized(t.x) ? t.x->q.scale / output_of(n)->q.scale : 0;
  const window row = {.taps = {1, (int64_t)t.count}, .stride = {1, 1}};
  return add_pool(p, &(pool_request){is_quantized(t.x) ? KERN_OPERATOR_MEAN : KERN_OPERATOR_AVERAGE_POOL,
                                     &row, NO_CLAMP, scale_of_mean(p, ratio, t.count), t.x, output_of(n),
                                     (size_t[]){1, t.outer, t.count, t.inner},
                                     (size_t[]){1, t.outer, 1, t.inner}});
}

typedef struct {
  const binding *bound;
  size_t outer, count, inner, element_size;
} reduce_step;

/* The items are the outer rows, or if there is only one, its elements. */
static void run_reduce(const step *given, const step_args *args) {
  const reduce_step *s = given->details;
  const bool is_one_row = s->outer == 1;
  const size_t first = args->items.begin, items = args->items.end - first, row = s->count * s->inner;
  const kern_reduce_args reduction = {
      binding_call(s->bound, sizeof reduction, args->scratch),
      .rows = is_one_row ? 1 : items,
      .count = s->count,
      .length = is_one_row ? items : s->inner,
      .input = args->inputs[0] + first * (is_one_row ? 1 : row) * s->element_size,
      .output = args->outputs[0] + first * (is_one_row ? 1 : s->inner) * s->element_size,
      .input_row_stride = row,
      .input_stride = s->inner,
      .output_row_stride = s->inner};
  s->bound->kernel->code.run(&reduction.call);
}

/* What the function gives for no elements at all. */
static kern_status fill_with_identity(planner *p, kern_function function, tensor *y) {
  const bool is_minimum = function == KERN_FUNCTION_MINIMUM,
             is_extreme = is_minimum || function == KERN_FUNCTION_MAXIMUM;
  const int plain = function == KERN_FUNCTION_MULTIPLY;
  const float real = !is_extreme ? (float)plain : is_minimum ? FLT_MAX : -FLT_MAX;
  const int32_t narrow = !is_extreme ? plain : is_minimum ? INT32_MAX : INT32_MIN;
  const int64_t wide = !is_extreme ? plain : is_minimum ? INT64_MAX : INT64_MIN;
  const uint8_t truth = is_minimum;
  const void *const by_type[] = {
      [KERN_TYPE_F32] = &real, [KERN_TYPE_I32] = &narrow, [KERN_TYPE_I64] = &wide, [KERN_TYPE_BOOL] = &truth};
  tensor *one = NULL;
  TRY(new_constant(p->graph, y, (extents){0}, by_type[y->type], &one));
  return add_copy(p, (copy_pattern){.rank = 1, .axes = {{element_count(y), 0, 1}}}, one, y);
}

static kern_status lower_reduce(planner *p, const node *n) {
  enum { VECTOR_ELEMENTS = 64 };
  tensor *y = output_of(n);
  if (has_no_elements(n->inputs[0])) return fill_with_identity(p, n->function, y);
  three_axes t;
  TRY(as_three_axes(p, n, &t));
  binding *bound = NULL;
  TRY(family_create(context_of(p),
                    &(family_desc){KERN_OPERATOR_REDUCE, n->function, y->type, .output_type = y->type},
                    &bound));
  const reduce_step s = {bound, t.outer, t.count, t.inner, element_size(y)};
  const bool is_one_row = t.outer == 1;
  return add_step(
      p, (step_request){
             .kernel = &bound->kernel->info,
             .run = run_reduce,
             DETAILS(s),
             .owned = owned_binding(bound),
             .inputs = OPERANDS(is_one_row ? whole(t.x) : in_items_of(byte_count(t.x) / t.outer, t.x)),
             .outputs = OPERANDS(in_items_of(is_one_row ? s.element_size : byte_count(y) / t.outer, y)),
             .scratch_bytes = binding_scratch_size(bound),
             .division = {is_one_row ? t.inner : t.outer, is_one_row ? VECTOR_ELEMENTS : 1,
                          .work = byte_count(t.x) + 16 * (uint64_t)element_count(y)},
             .folding_work = element_count(t.x)});
}

const node_kind reduce_kind = {.options_size = sizeof(reduce_options),
                               .types = ANY_TYPE & ~Q8_TYPES,
                               .parameters = PARAMETERS_FROM(1),
                               .flags = TAKES_EMPTY,
                               .infer = infer,
                               .lower = lower_reduce};
const node_kind mean_kind = {.options_size = sizeof(reduce_options),
                             .types = F32_TYPE | Q8_TYPES,
                             .parameters = PARAMETERS_FROM(1),
                             .flags = NEEDS_SCALES,
                             .infer = infer,
                             .lower = lower_mean};
