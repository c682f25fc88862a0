/* A sequence is two tensors: the elements of all its items in one list, and a table with a row for each item.
 * Where an item lies may be known only to a run, so a node in front finds that. */
#include "model/formats/onnx/operator.h"
#include "model/operators/reduce/cumulative_sum.h"

enum { ELEMENTS, TABLE };
enum { ITEM_SIZE, ITEM_RANK, ITEM_DIMS, TABLE_WIDTH = ITEM_DIMS + KERN_MAX_RANK };
enum { FOUND_INDEX = TABLE_WIDTH, FOUND_OFFSET }; /* these follow an item's row, once it is found */

/* ---- Making them ---- */

tensor *empty_sequence(formula *f, const tensor *like) {
  tensor *elements = new_temporary(f, like, SHAPE(0));
  elements->companion = new_temporary(f, OF_TYPE(KERN_TYPE_I64), SHAPE(0, TABLE_WIDTH));
  make_empty_constant(elements), make_empty_constant(elements->companion);
  return elements;
}

static tensor *expand_empty(formula *f, node *n) {
  tensor *y = empty_sequence(f, output_of(n));
  n->outputs[TABLE] = y->companion;
  return y;
}

static tensor *rows_for(formula *f, const extents *item, sym_int count) {
  sym_int row[TABLE_WIDTH] = {total_size(item), fixed((int64_t)item->rank)};
  for (size_t i = 0; i < item->rank; i++) row[ITEM_DIMS + i] = size_at(item, i);
  return filled(f, sym_list_of(f, row, TABLE_WIDTH), SYM_SHAPE(count, fixed(TABLE_WIDTH)));
}

static tensor **new_list(formula *f, size_t count) {
  tensor **list = NULL;
  NEED(f, count <= MANY, "its sequence has more than the limit of %d items", MANY);
  MUST(f, ARENA_NEW(f->graph->memory, list, count));
  return list;
}

static tensor *sequence_of(formula *f, node *n, tensor *const *items, size_t count) {
  if (count == 0) return expand_empty(f, n);
  tensor **rows = new_list(f, count), **elements = new_list(f, count);
  for (size_t i = 0; i < count; i++)
    rows[i] = rows_for(f, &items[i]->shape, fixed(1)), elements[i] = flattened(f, items[i]);
  n->outputs[TABLE] = concatenated(f, rows, count, 0);
  return concatenated(f, elements, count, 0);
}

static tensor *expand_construct(formula *f, node *n) { return sequence_of(f, n, n->inputs, n->input_count); }

/* ---- Splitting. The second input may list the pieces' sizes, or give one for all but a shorter last ---- */

static size_t split_axis(formula *f, const node *n) {
  return axis_among(f, integer_attribute(n, "axis", 0), n->inputs[0]->shape.rank);
}

static bool lists_sizes(const node *n) { return optional_input(n, 1) && n->inputs[1]->shape.rank > 0; }

static sym_int common_size(formula *f, const node *n) {
  const sym_int size = optional_input(n, 1) ? one_sym_int(f, n->inputs[1], "split") : fixed(1);
  NEED(f, sym_is_above(size, 0), "its split must be positive");
  return size;
}

static sym_int count_of_pieces(formula *f, const node *n) {
  const sym_int whole = size_at(&n->inputs[0]->shape, split_axis(f, n));
  if (!lists_sizes(n))
    return sym_divide(sym_add(whole, sym_offset(common_size(f, n), -1)), common_size(f, n));
  const size_t count = element_count(n->inputs[1]);
  MUST(f, require_integers(n->inputs[1], "split", count));
  sym_int sum = fixed(0);
  for (size_t i = 0; i < count; i++) {
    NEED(f, !sym_is_below(sym_at(n->inputs[1], i), 0), "its split has a negative size");
    sum = sym_add(sum, sym_at(n->inputs[1], i));
  }
  NEED(f, sym_equal(sum, whole), "its pieces do not add up to %lld", (long long)whole.value);
  return fixed((int64_t)count);
}

static bool drops_axis(const node *n) {
  return optional_input(n, 1) == NULL && !integer_attribute(n, "keepdims", 1);
}

static tensor *expand_split(formula *f, node *n) {
  tensor *x = n->inputs[0];
  const size_t axis = split_axis(f, n);
  const sym_int count = count_of_pieces(f, n), whole = size_at(&x->shape, axis);
  if (lists_sizes(n)) {
    tensor **pieces = new_list(f, (size_t)count.value);
    sym_int first = fixed(0);
    for (size_t i = 0; i < (size_t)count.value; first = sym_add(first, sym_at(n->inputs[1], i++)))
      pieces[i] = sym_sliced(f, x, axis, first, sym_at(n->inputs[1], i));
    return sequence_of(f, n, pieces, (size_t)count.value);
  }
  const sym_int size = common_size(f, n), equals = sym_divide(whole, size), end = sym_multiply(equals, size);
  extents piece = x->shape;
  set_size(&piece, axis, size);
  tensor *rest = sym_sliced(f, x, axis, end, sym_subtract(whole, end)),
         *y = sym_sliced(f, x, axis, fixed(0), end);
  y = with_axes_swapped(
      f,
      reshaped(f, y,
               SYM_SHAPE(size_between(&piece, 0, axis), equals, size_between(&piece, axis, piece.rank))),
      0, 1);
  if (drops_axis(n)) piece = without_axis(piece, axis);
  n->outputs[TABLE] = concatenated(
      f, (tensor *[]){rows_for(f, &piece, equals), rows_for(f, &rest->shape, sym_subtract(count, equals))}, 2,
      0);
  return concatenated(f, (tensor *[]){flattened(f, y), flattened(f, rest)}, 2, 0);
}

/* The third input is its position. */
static tensor *expand_piece(formula *f, node *n) {
  tensor *x = n->inputs[0];
  const size_t axis = split_axis(f, n);
  const sym_int count = count_of_pieces(f, n), given = one_sym_int(f, n->inputs[2], "position"),
                index = sym_is_below(given, 0) ? sym_add(given, count) : given;
  NEED(f, !sym_is_below(index, 0) && sym_less(index, count), "it takes item %lld of %lld",
       (long long)given.value, (long long)count.value);
  sym_int first = lists_sizes(n) ? fixed(0) : sym_multiply(index, common_size(f, n));
  for (int64_t i = 0; lists_sizes(n) && i < pinned(index); i++)
    first = sym_add(first, sym_at(n->inputs[1], (size_t)i));
  const sym_int size =
      lists_sizes(n) ? sym_at(n->inputs[1], (size_t)pinned(index))
                     : sym_clamp(common_size(f, n), fixed(0), sym_subtract(size_at(&x->shape, axis), first));
  tensor *y = sym_sliced(f, x, axis, first, size);
  return drops_axis(n) ? reshaped(f, y, without_axis(y->shape, axis)) : y;
}

/* ---- Positions ---- */

/* From a table and a position, which is the last if it is left out. The variant is whether it may be the end.
 */
static tensor *expand_finding(formula *f, node *n) {
  tensor *table = padded(f, n->inputs[0], 0, 0, 1, NULL);
  const sym_int count = size_at(&n->inputs[0]->shape, 0);
  NEED(f, n->inputs[1] == NULL || is_integer(n->inputs[1]), "its position must be an integer");
  tensor *index = reshaped(
      f, n->inputs[1] ? cast_to(f, KERN_TYPE_I64, n->inputs[1]) : sym_integer_of(f, fixed(-1)), SHAPE(1));
  tensor *from_end = plus(f, index, sym_integer_of(f, count));
  index = chosen(f, with_number(f, KERN_FUNCTION_LESS, index, 0), from_end, index);
  index = checked_indices(f, index, sym_offset(count, (int64_t)options_of(n)->variant));
  tensor *sizes = flattened(f, sliced(f, table, 1, ITEM_SIZE, 1));
  tensor *offsets = APPLY(f, WITH_OPTIONS(cumulative_sum, &(cumulative_sum_options){.is_exclusive = true}),
                          sizes, sizes, integer_of(f, 0));
  tensor *row = flattened(f, gathered(f, table, 0, index));
  return concatenated(f, (tensor *[]){row, index, gathered(f, offsets, 0, index)}, 3, 0);
}

enum { INSERTED = 2, FOUND };

/* Its inputs become the sequence, what it inserts or NULL, and what has been found. */
static void find_first(formula *f, node *n, tensor *inserted, tensor *position) {
  static const operator_row finding = {"position", .expand = expand_finding, TAKES(INTEGER_TYPES, 0)};
  tensor *table = n->inputs[TABLE],
         *found = apply_row(f, &finding, n, inserted != NULL, table, (tensor *[]){table, position}, 2);
  give_inputs(f, n, (tensor *[]){n->inputs[ELEMENTS], table, inserted, found}, FOUND + 1);
}

/* A piece of a split is a slice, which rewrites can see through. */
static void prepare_at(formula *f, node *n) {
  static const operator_row piece = {"SequenceAt", .expand = expand_piece,
                                     TAKES(ANY_TYPE, PARAMETERS_FROM(1))};
  const node *split = n->inputs[ELEMENTS]->producer;
  if (is_named(split, "SplitToSequence"))
    become(f, n,
           apply_row(f, &piece, split, 0, output_of(n),
                     (tensor *[]){split->inputs[0], optional_input(split, 1), n->inputs[2]}, 3));
  else
    find_first(f, n, NULL, n->inputs[2]);
}

static void prepare_erase(formula *f, node *n) { find_first(f, n, NULL, optional_input(n, 2)); }

static void prepare_insert(formula *f, node *n) {
  if (optional_input(n, FOUND)) find_first(f, n, n->inputs[INSERTED], n->inputs[FOUND]);
}

/* From the row that starts at that entry of a list. */
static extents shape_in_row(const tensor *rows, size_t first) {
  extents shape = {.rank = (size_t)integer_at(rows, first + ITEM_RANK)};
  for (size_t i = 0; i < shape.rank; i++) set_size(&shape, i, sym_at(rows, first + ITEM_DIMS + i));
  return shape;
}

static tensor *expand_at(formula *f, node *n) {
  const tensor *found = n->inputs[FOUND];
  return reshaped(
      f, sym_sliced(f, n->inputs[ELEMENTS], 0, sym_at(found, FOUND_OFFSET), sym_at(found, ITEM_SIZE)),
      shape_in_row(found, 0));
}

/* Along the first axis. What is added may be NULL. */
static tensor *spliced(formula *f, tensor *x, sym_int place, sym_int removed, tensor *added) {
  const sym_int rest = sym_add(place, removed);
  tensor *before = sym_sliced(f, x, 0, fixed(0), place),
         *after = sym_sliced(f, x, 0, rest, sym_subtract(size_at(&x->shape, 0), rest));
  return concatenated(f, (tensor *[]){before, added ? added : after, after}, added ? 3 : 2, 0);
}

static tensor *expand_splice(formula *f, node *n) {
  tensor *elements = n->inputs[ELEMENTS], *table = n->inputs[TABLE], *item = n->inputs[INSERTED];
  const tensor *found = optional_input(n, FOUND);
  NEED(f, item || found, "its tensor is left out");
  n->outputs[TABLE] = spliced(f, table, found ? sym_at(found, FOUND_INDEX) : size_at(&table->shape, 0),
                              fixed(item == NULL), item ? rows_for(f, &item->shape, fixed(1)) : NULL);
  return spliced(f, elements, found ? sym_at(found, FOUND_OFFSET) : last_size(elements),
                 item ? fixed(0) : sym_at(found, ITEM_SIZE), item ? flattened(f, item) : NULL);
}

bool keep_only_appended(formula *f, const tensor *after, const tensor *before) {
  node *n = after->producer;
  if (!is_named(n, "SequenceInsert") || n->input_count != FOUND || n->inputs[ELEMENTS] != before ||
      n->inputs[INSERTED]->type != before->type || after->readers + after->companion->readers > 0)
    return false;
  onnx_options options = {find_row("SequenceConstruct"), .opset = options_of(n)->opset};
  MUST(f, replace_node(f->graph, n,
                       &(node){&options.row->kind, .options = &options, n->origin, 1,
                               .inputs = &n->inputs[INSERTED]}));
  return true;
}

/* ---- Whole sequences ---- */

static tensor *expand_length(formula *f, node *n) {
  return sym_integer_of(f, size_at(&n->inputs[TABLE]->shape, 0));
}

/* Neighbours of one shape are moved by one transposition. */
static tensor *expand_concat(formula *f, node *n) {
  const tensor *table = n->inputs[TABLE];
  const size_t count = table->shape.dims[0];
  NEED(f, count > 0, "its sequence is empty");
  tensor **parts = new_list(f, min_size(count, MANY));
  size_t part_count = 0, axis = 0;
  sym_int offset = fixed(0);
  for (size_t first = 0, end = 0; first < count; first = end) {
    extents shape = shape_in_row(table, first * TABLE_WIDTH), next = shape;
    while (++end < count && (next = shape_in_row(table, end * TABLE_WIDTH), are_equal(&shape, &next)))
      continue;
    const int64_t given = integer_attribute(n, "axis", 0);
    MUST(f, choice_of(n, "new_axis") ? insert_axis(&shape, given, fixed(1), &axis)
                                     : resolve_axis(given, shape.rank, &axis));
    const sym_int items = fixed((int64_t)(end - first)), size = sym_multiply(items, total_size(&shape));
    tensor *y =
        reshaped(f, sym_sliced(f, n->inputs[ELEMENTS], 0, offset, size),
                 SYM_SHAPE(items, size_between(&shape, 0, axis), size_between(&shape, axis, shape.rank)));
    set_size(&shape, axis, sym_multiply(items, size_at(&shape, axis)));
    NEED(f, part_count < MANY, "its items change their shape more than the limit of %d times", MANY);
    parts[part_count++] = reshaped(f, with_axes_swapped(f, y, 0, 1), shape);
    offset = sym_add(offset, size);
  }
  return concatenated(f, parts, part_count, axis);
}

#define CHANGES (TAKES_SEQUENCE | GIVES_SEQUENCE)

const operator_row sequence_rows[] = {
    {"SequenceEmpty", 0, 0, "a", "dtype:i", expand_empty, TAKES(ANY_TYPE, 0), .traits = GIVES_SEQUENCE},
    {"SequenceConstruct", 1, MANY, "0", "", expand_construct, TAKES(ANY_TYPE, 0), .traits = GIVES_SEQUENCE},
    {"SplitToSequence", 1, 2, "0", "axis:i keepdims:i", expand_split, TAKES(ANY_TYPE, INPUT(1)),
     .traits = GIVES_SEQUENCE},
    {"SequenceAt", 2, 2, "0", "", expand_at, TAKES(ANY_TYPE, INPUT(FOUND), .prepare = prepare_at),
     .traits = TAKES_SEQUENCE},
    {"SequenceInsert", 2, 3, "0", "", expand_splice, TAKES(ANY_TYPE, INPUT(FOUND), .prepare = prepare_insert),
     .traits = CHANGES},
    {"SequenceErase", 1, 2, "0", "", expand_splice, TAKES(ANY_TYPE, INPUT(FOUND), .prepare = prepare_erase),
     .traits = CHANGES},
    {"SequenceLength", 1, 1, "l", "", expand_length, TAKES(ANY_TYPE, 0), .traits = TAKES_SEQUENCE},
    {"ConcatFromSequence", 1, 1, "0", "axis:i new_axis=0|1", expand_concat, TAKES(ANY_TYPE, INPUT(TABLE)),
     .traits = TAKES_SEQUENCE},
    {0},
};
