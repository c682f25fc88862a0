/* Einsum, as diagonals, sums, transpositions and products. The operands are multiplied from left to right. */
#include "model/formats/onnx/operator.h"

#include <string.h>

/* A label is a letter's place in the order of ASCII. After those come the axes of the ellipsis. */
enum { LETTERS = 52, LABELS = LETTERS + KERN_MAX_RANK };
typedef uint64_t label_set;
#define ONLY(label) (UINT64_C(1) << (label))

typedef struct {
  size_t count;
  uint8_t each[2 * KERN_MAX_RANK];
} label_list;

typedef struct {
  tensor *x;
  label_list labels; /* of its axes */
} term;

static label_set set_of(const label_list *list) {
  label_set set = 0;
  for (size_t i = 0; i < list->count; i++) set |= ONLY(list->each[i]);
  return set;
}

/* Appends those of `from` that are in the set, and not yet in the list. */
static void take_labels(label_list *to, const label_list *from, label_set wanted) {
  for (size_t i = 0; i < from->count; i++)
    if (wanted & ~set_of(to) & ONLY(from->each[i])) to->each[to->count++] = from->each[i];
}

static size_t axis_of(const label_list *list, size_t label) {
  size_t axis = 0;
  while (axis < list->count && list->each[axis] != label) axis++;
  return axis;
}

/* ---- The equation ---- */

static bool ends_term(char c) { return c == '\0' || c == ',' || c == '-'; }

/* An ellipsis stands for so many axes. Those of all terms line up at their ends. */
static label_list read_labels(formula *f, const char **text, size_t ellipsis_axes) {
  label_list list = {0};
  bool has_ellipsis = false;
  for (; !ends_term(**text); ++*text) {
    const char c = **text;
    if (c == ' ') continue;
    const bool is_ellipsis = strncmp(*text, "...", 3) == 0 && !has_ellipsis,
               is_capital = c >= 'A' && c <= 'Z';
    NEED(f, is_ellipsis || is_capital || (c >= 'a' && c <= 'z'), "its equation cannot go on with \"%.20s\"",
         *text);
    if (list.count + (is_ellipsis ? ellipsis_axes : 1) > KERN_MAX_RANK) LACK(f, TOO_MANY_AXES);
    for (size_t i = LABELS - ellipsis_axes; is_ellipsis && i < LABELS; i++)
      list.each[list.count++] = (uint8_t)i;
    if (is_ellipsis)
      has_ellipsis = true, *text += 2;
    else
      list.each[list.count++] = (uint8_t)(is_capital ? c - 'A' : c - 'a' + LETTERS / 2);
  }
  return list;
}

static term read_term(formula *f, const char **text, tensor *x) {
  const char *start = *text;
  const size_t letters = read_labels(f, &start, 0).count;
  const term t = {x, read_labels(f, text, x->shape.rank - min_size(letters, x->shape.rank))};
  NEED(f, t.labels.count == x->shape.rank, "its equation does not fit its input, %s",
       describe_shape(&x->shape).text);
  return t;
}

/* Unless the equation has them, they are the ellipsis, and then the letters that occur once. */
static label_list read_output(formula *f, const char *text, const term *terms, size_t count) {
  label_set seen = 0, repeated = 0;
  for (size_t i = 0; i < count; i++)
    for (size_t axis = 0; axis < terms[i].labels.count; axis++)
      repeated |= seen & ONLY(terms[i].labels.each[axis]), seen |= ONLY(terms[i].labels.each[axis]);
  char implied[LETTERS + 6] = "->...";
  for (size_t label = 0; label < LETTERS; label++)
    if (seen & ~repeated & ONLY(label))
      implied[strlen(implied)] = (char)(label < LETTERS / 2 ? 'A' + label : 'a' + label - LETTERS / 2);
  if (*text == '\0') text = implied;
  NEED(f, strncmp(text, "->", 2) == 0, "its equation does not have a term for each input");
  text += 2;
  const label_list output = read_labels(f, &text, (size_t)__builtin_popcountll(seen >> LETTERS));
  NEED(f,
       *text == '\0' && !(set_of(&output) & ~seen) &&
           (size_t)__builtin_popcountll(set_of(&output)) == output.count,
       "its output must have labels of its inputs, each once");
  return output;
}

/* ---- One term ---- */

/* The labels of the list that the term lacks get axes of size 1. */
static tensor *arranged(formula *f, term t, const label_list *labels) {
  size_t order[KERN_MAX_RANK], count = 0;
  extents shape = {0};
  if (labels->count > KERN_MAX_RANK) LACK(f, TOO_MANY_AXES);
  for (size_t i = 0; i < labels->count; i++) {
    const size_t axis = axis_of(&t.labels, labels->each[i]);
    if (axis < t.labels.count) order[count++] = axis;
    append_size(&shape, axis < t.labels.count ? size_at(&t.x->shape, axis) : fixed(1));
  }
  return reshaped(f, with_axes_in_order(f, t.x, order), shape);
}

static void drop_axis(formula *f, term *t, size_t axis) {
  t->x = reshaped(f, t->x, without_axis(t->x->shape, axis));
  memmove(t->labels.each + axis, t->labels.each + axis + 1, --t->labels.count - axis);
}

/* The later of two axes with one label moves beside the earlier, and the diagonal is gathered from both. */
static void take_diagonals(formula *f, term *t) {
  for (size_t axis = t->labels.count; axis-- > 0;) {
    const size_t first = axis_of(&t->labels, t->labels.each[axis]);
    const sym_int side = size_at(&t->x->shape, axis);
    if (first == axis) continue;
    NEED(f, sym_equal(side, size_at(&t->x->shape, first)), "it takes a diagonal of %s",
         describe_shape(&t->x->shape).text);
    extents shape = without_axis(t->x->shape, axis);
    set_size(&shape, first, sym_multiply(side, side));
    tensor *squares = reshaped(f, with_axis_moved(f, t->x, axis, first + 1), shape),
           *places = counting(f, side);
    t->x = gathered(f, squares, first, times(f, places, sym_integer_of(f, sym_offset(side, 1))));
    memmove(t->labels.each + axis, t->labels.each + axis + 1, --t->labels.count - axis);
  }
}

static term summed_down_to(formula *f, term t, label_set kept) {
  uint32_t axes = 0;
  for (size_t i = 0; i < t.labels.count; i++) axes |= (uint32_t) !(kept & ONLY(t.labels.each[i])) << i;
  t.x = reduced(f, KERN_FUNCTION_ADD, t.x, axes);
  for (size_t i = t.labels.count; i-- > 0;)
    if (axes >> i & 1) drop_axis(f, &t, i);
  return t;
}

/* ---- Two terms ---- */

/* An axis of size 1 is broadcast, which is as if its term lacked the label. */
static void match_sizes(formula *f, term *a, term *b) {
  for (size_t i = a->labels.count; i-- > 0;) {
    const size_t k = axis_of(&b->labels, a->labels.each[i]);
    if (k == b->labels.count || sym_equal(size_at(&a->x->shape, i), size_at(&b->x->shape, k))) continue;
    NEED(f, a->x->shape.dims[i] == 1 || b->x->shape.dims[k] == 1,
         "one of its labels has the sizes %zu and %zu", a->x->shape.dims[i], b->x->shape.dims[k]);
    if (a->x->shape.dims[i] == 1)
      drop_axis(f, a, i);
    else
      drop_axis(f, b, k);
  }
}

/* The axes after the batch's make the matrices, with the columns from `split` on. */
static tensor *as_matrices(formula *f, tensor *x, size_t batch, size_t split) {
  extents shape = batch + 2 <= KERN_MAX_RANK ? x->shape : SYM_SHAPE(size_between(&x->shape, 0, batch));
  shape.rank = min_size(shape.rank, batch);
  append_size(&shape, size_between(&x->shape, batch, split));
  append_size(&shape, size_between(&x->shape, split, x->shape.rank));
  return reshaped(f, x, shape);
}

static term product_of(formula *f, const node *n, term a, term b, label_set kept, const label_list *output) {
  match_sizes(f, &a, &b);
  a = summed_down_to(f, a, kept | set_of(&b.labels)), b = summed_down_to(f, b, kept | set_of(&a.labels));
  const label_set both = set_of(&a.labels) & set_of(&b.labels), summed = both & ~kept;
  term y = {0};
  if (summed == 0) {
    take_labels(&y.labels, output, set_of(&a.labels) | set_of(&b.labels));
    take_labels(&y.labels, &a.labels, UINT64_MAX), take_labels(&y.labels, &b.labels, UINT64_MAX);
    tensor *first = arranged(f, a, &y.labels);
    y.x = times(f, first, arranged(f, b, &y.labels));
    return y;
  }
  /* The term that has the output's last axis gives the columns, which can spare a transposition. */
  if (output->count && set_of(&a.labels) & ~both & ONLY(output->each[output->count - 1]) && !b.x->data) {
    const term first = a;
    a = b, b = first;
  }
  take_labels(&y.labels, output, both), take_labels(&y.labels, &a.labels, both & kept);
  const size_t batch = y.labels.count;
  label_list right = y.labels;
  take_labels(&y.labels, &a.labels, ~both);
  label_list left = y.labels;
  take_labels(&left, &a.labels, summed), take_labels(&right, &a.labels, summed);
  const size_t rows_end = y.labels.count, depth_end = right.count;
  take_labels(&right, &b.labels, ~both), take_labels(&y.labels, &b.labels, ~both);
  if (y.labels.count > KERN_MAX_RANK) LACK(f, TOO_MANY_AXES);

  tensor *rows = arranged(f, a, &left), *columns = arranged(f, b, &right);
  extents shape = rows->shape;
  shape.rank = rows_end;
  for (size_t i = depth_end; i < right.count; i++) append_size(&shape, size_at(&columns->shape, i));
  rows = as_matrices(f, rows, batch, rows_end);
  y.x = reshaped(f, general_product(f, n, rows, as_matrices(f, columns, batch, depth_end)), shape);
  return y;
}

static tensor *expand_einsum(formula *f, node *n) {
  const attribute *equation = find_attribute(n, "equation");
  NEED(f, equation, "it has no equation");
  const char *text = equation->texts[0];
  const size_t count = n->input_count;
  term *terms = NULL;
  label_set *needed_after = NULL;
  MUST(f, ARENA_NEW(f->graph->memory, terms, count));
  MUST(f, ARENA_NEW(f->graph->memory, needed_after, count));
  for (size_t i = 0; i < count; i++) {
    NEED(f, i == 0 || *text++ == ',', "its equation does not have a term for each input");
    terms[i] = read_term(f, &text, n->inputs[i]);
  }
  const label_list output = read_output(f, text, terms, count);
  for (size_t i = count; i-- > 0;) {
    needed_after[i] = i + 1 < count ? needed_after[i + 1] | set_of(&terms[i + 1].labels) : set_of(&output);
    take_diagonals(f, &terms[i]);
  }
  term y = terms[0];
  for (size_t i = 1; i < count; i++) y = product_of(f, n, y, terms[i], needed_after[i], &output);
  return arranged(f, summed_down_to(f, y, set_of(&output)), &output);
}

const operator_row einsum_rows[] = {
    {"Einsum", 1, MANY, "0", "equation:s", expand_einsum, TAKES(NUMBERS, 0), .traits = WIDENS},
    {0},
};
