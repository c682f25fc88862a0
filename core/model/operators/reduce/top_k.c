#include "model/operators/reduce/top_k.h"

#include "model/operators/reduce/ranking.h"
#include "model/plan/planner.h"
#include "scalar/scalar.h"

enum { VALUES, INDICES };

static kern_status infer(node *n) {
  extents shape = n->inputs[0]->shape;
  TRY(require_integers(n->inputs[1], "k", 1));
  const sym_int taken = sym_at(n->inputs[1], 0);
  if (shape.rank == 0 || sym_is_below(taken, 0) || sym_less(last_size(n->inputs[0]), taken))
    return REFUSE("it cannot take %lld elements from each row of %s", (long long)taken.value,
                  describe_shape(&shape).text);
  if (!is_integer(n->outputs[INDICES])) return REFUSE("its second output must be of integers");
  set_size(&shape, shape.rank - 1, taken);
  TRY(set_shape(n->outputs[VALUES], shape));
  return set_shape(n->outputs[INDICES], shape);
}

typedef struct {
  kern_type type, index_type;
  size_t length, taken;
} top_step;

INLINE int64_t key_at(const char *row, kern_type type, size_t i) {
  return type == KERN_TYPE_F32     ? key_of_float(((const float *)row)[i])
         : is_quantized_type(type) ? byte_at(row, i, type)
                                   : integer_in(row, type, i);
}

/* Each of `taken` stretches has an element as large as the least of their maxima. So nothing less can win. */
INLINE void enter_candidates(const top_step *s, const char *row, kern_type type, ranking *r) {
  const size_t stretch = s->length / s->taken, length = s->length;
  int64_t least = INT64_MAX;
  for (size_t first = 0; first < s->taken * stretch; first += stretch) {
    int64_t most = INT64_MIN;
    for (size_t i = first; i < first + stretch; i++)
      most = key_at(row, type, i) > most ? key_at(row, type, i) : most;
    least = most < least ? most : least;
  }
  size_t count = 0;
  for (size_t i = 0; i < length; i++) {
    const int64_t key = key_at(row, type, i);
    r->each[count] = (candidate){key, i};
    count += key >= least;
  }
  r->count = count;
}

/* The items are rows. */
static void run_top(const step *given, const step_args *args) {
  const top_step *s = given->details;
  const size_t size = type_size(s->type);
  for (size_t item = args->items.begin; item < args->items.end; item++) {
    const char *row = args->inputs[0] + item * s->length * size;
    ranking r = {.each = args->scratch};
    if (s->type == KERN_TYPE_F32)
      enter_candidates(s, row, KERN_TYPE_F32, &r);
    else
      enter_candidates(s, row, s->type, &r);
    start_ranking(&r);
    for (size_t at = item * s->taken; at < (item + 1) * s->taken; at++) {
      const size_t index = take_best(&r);
      memcpy(args->outputs[VALUES] + at * size, row + index * size, size);
      set_integer(args->outputs[INDICES], s->index_type, at, (int64_t)index);
    }
  }
}

static kern_status lower(planner *p, const node *n) {
  tensor *x = n->inputs[0], *values = n->outputs[VALUES], *indices = n->outputs[INDICES];
  const top_step s = {x->type, indices->type, last_dim(x), last_dim(values)};
  return add_step(
      p,
      (step_request){.name = "top",
                     .run = run_top,
                     DETAILS(s),
                     .inputs = OPERANDS(in_items_of(s.length * element_size(x), x)),
                     .outputs = OPERANDS(in_items_of(s.taken * element_size(x), values),
                                         in_items_of(s.taken * element_size(indices), indices)),
                     .scratch_bytes = bytes_of(s.length, sizeof(candidate)),
                     .division = {element_count(x) / s.length, .work = work_of(element_count(x), 64) +
                                                                       work_of(element_count(values), 1024)},
                     .folding_work = element_count(x)});
}

const node_kind top_k_kind = {.types = ANY_TYPE & ~BOOL_TYPE,
                              .parameters = PARAMETERS_FROM(1),
                              .flags = TAKES_EMPTY | TAKES_OPEN_SIZES,
                              .infer = infer,
                              .lower = lower};
