#include "model/operators/reduce/top_k.h"

#include "model/operators/reduce/ranking.h"
#include "model/plan/copy.h"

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

/* A long row is looked at in blocks, since compilers vectorize a loop of a fixed length on narrow keys. */
enum { BLOCK = 32 };

INLINE void find_maxima(const char *row, kern_type type, size_t blocks, candidate *maxima) {
  for (size_t b = 0; b < blocks; b++, row += BLOCK * (type == KERN_TYPE_F32 ? sizeof(float) : 1)) {
    int32_t most = INT32_MIN;
    for (size_t i = 0; i < BLOCK; i++) {
      const int32_t key = (int32_t)key_at(row, type, i);
      most = key > most ? key : most;
    }
    maxima[b].key = most;
  }
}

/* Each of `taken` stretches has an element as large as the least of their maxima. So nothing less can win. */
static int64_t least_winner(const candidate *each, size_t count, size_t taken) {
  const size_t stretch = count / taken;
  int64_t least = INT64_MAX;
  for (size_t first = 0; first < taken * stretch; first += stretch) {
    int64_t most = INT64_MIN;
    for (size_t i = first; i < first + stretch; i++) most = each[i].key > most ? each[i].key : most;
    least = most < least ? most : least;
  }
  return least;
}

INLINE void enter_elements(const char *row, kern_type type, size_t begin, size_t end, int64_t least,
                           ranking *r) {
  size_t count = r->count;
  for (size_t i = begin; i < end; i++) {
    const int64_t key = key_at(row, type, i);
    r->each[count] = (candidate){key, i};
    count += key >= least;
  }
  r->count = count;
}

static void enter_range(const top_step *s, const char *row, size_t begin, size_t end, int64_t least,
                        ranking *r) {
  if (s->type == KERN_TYPE_F32)
    enter_elements(row, KERN_TYPE_F32, begin, end, least, r);
  else
    enter_elements(row, s->type, begin, end, least, r);
}

static void enter_candidates(const top_step *s, const char *row, ranking *r, candidate *maxima) {
  const size_t blocks = s->length / BLOCK;
  if (blocks < s->taken || !(KERN_TYPE_BIT(s->type) & (F32_TYPE | Q8_TYPES))) {
    enter_range(s, row, 0, s->length, INT64_MIN, r);
    const int64_t least = least_winner(r->each, s->length, s->taken);
    r->count = 0;
    for (size_t i = 0; i < s->length; i++)
      r->each[r->count] = r->each[i], r->count += r->each[i].key >= least;
    return;
  }
  if (s->type == KERN_TYPE_F32) find_maxima(row, KERN_TYPE_F32, blocks, maxima);
  if (s->type == KERN_TYPE_S8) find_maxima(row, KERN_TYPE_S8, blocks, maxima);
  if (s->type == KERN_TYPE_U8) find_maxima(row, KERN_TYPE_U8, blocks, maxima);
  const int64_t least = least_winner(maxima, blocks, s->taken);
  for (size_t b = 0; b < blocks; b++)
    if (maxima[b].key >= least) enter_range(s, row, b * BLOCK, (b + 1) * BLOCK, least, r);
  enter_range(s, row, blocks * BLOCK, s->length, least, r);
}

/* There are then a few candidates for each that is taken. */
static bool is_sorted(const top_step *s) { return s->taken >= 48; }

/* The items are rows. */
static void run_top(const step *given, const step_args *args) {
  const top_step *s = given->details;
  const size_t size = type_size(s->type);
  for (size_t item = args->items.begin; item < args->items.end; item++) {
    const char *row = args->inputs[0] + item * s->length * size;
    ranking r = {.each = args->scratch};
    candidate *spare = r.each + s->length;
    enter_candidates(s, row, &r, spare);
    if (is_sorted(s))
      sort_ranking(&r, &spare);
    else
      start_ranking(&r);
    for (size_t k = 0, at = item * s->taken; k < s->taken; k++, at++) {
      const size_t index = is_sorted(s) ? r.each[k].index : take_best(&r);
      WITH_COMMON_SIZE(bytes, size, memcpy(args->outputs[VALUES] + at * bytes, row + index * bytes, bytes));
      set_integer(args->outputs[INDICES], s->index_type, at, (int64_t)index);
    }
  }
}

static kern_status lower(planner *p, const node *n) {
  tensor *x = n->inputs[0], *values = n->outputs[VALUES], *indices = n->outputs[INDICES];
  const top_step s = {x->type, indices->type, last_dim(x), last_dim(values)};
  return add_step(
      p,
      (step_request){.name = "top_k",
                     .run = run_top,
                     DETAILS(s),
                     .inputs = OPERANDS(in_items_of(s.length * element_size(x), x)),
                     .outputs = OPERANDS(in_items_of(s.taken * element_size(x), values),
                                         in_items_of(s.taken * element_size(indices), indices)),
                     .scratch_bytes = bytes_of(s.length + (is_sorted(&s) ? s.length : s.length / BLOCK),
                                               sizeof(candidate)),
                     .division = {element_count(x) / s.length, .work = work_of(element_count(x), 64) +
                                                                       work_of(element_count(values), 1024)},
                     .folding_work = element_count(x)});
}

const node_kind top_k_kind = {.types = ANY_TYPE & ~BOOL_TYPE,
                              .parameters = PARAMETERS_FROM(1),
                              .flags = TAKES_EMPTY | TAKES_OPEN_SIZES,
                              .infer = infer,
                              .lower = lower};
