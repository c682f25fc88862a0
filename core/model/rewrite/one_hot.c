/* A layer on one-hot rows, as JAX spells an embedding, becomes a lookup. Its table is what the layer itself
 * gives for each such row, and last for a row of zeros. */
#include "model/operators/elementwise/binary.h"
#include "model/operators/elementwise/unary.h"
#include "model/rewrite/layer_draft.h"
#include "model/rewrite/rewrite.h"

enum { MOST_CLASSES = 512 }; /* making the table takes the square of them */

static bool counts_up(const tensor *list) {
  bool counts = list->data && element_count(list) == last_dim(list) && last_dim(list) <= MOST_CLASSES &&
                (is_integer(list) || list->type == KERN_TYPE_F32);
  for (size_t i = 0; counts && i < last_dim(list); i++)
    counts = is_integer(list) ? integer_in(list->data, list->type, i) == (int64_t)i
                              : ((const float *)list->data)[i] == (float)i;
  return counts;
}

/* The column of numbers that the layer's input compares with 0, 1, 2 and so on; or NULL. */
static tensor *classes_under(const node *layer) {
  tensor *x = layer->inputs[0];
  const node *cast = behind_views(x)->producer;
  const node *equal = cast && cast->kind == &cast_kind ? behind_views(cast->inputs[0])->producer : NULL;
  if (equal == NULL || equal->function != KERN_FUNCTION_EQUAL) return NULL;
  for (size_t i = 0; i < 2; i++)
    if (counts_up(equal->inputs[i]) && last_dim(equal->inputs[i]) == last_dim(x) &&
        last_dim(equal->inputs[!i]) == 1)
      return equal->inputs[!i];
  return NULL;
}

static bool can_be_table(const node *n) {
  if (!is_fully_connected(n)) return false;
  const tensor *x = n->inputs[0], *y = output_of(n);
  return x->type == KERN_TYPE_F32 && !epilogue_of(n)->shares_scale && n->inputs[RESIDUAL_INPUT] == NULL &&
         classes_under(n) && element_count(x) / last_dim(x) == element_count(y) / last_dim(y);
}

static kern_status look_up(planner *p, const match *m) {
  node *n = node_in(m, ROOT);
  START_FORMULA(f, formula_in_front_of(p, n));
  const size_t count = last_dim(n->inputs[0]);
  layer_draft layer = draft_of(n);
  float *rows = NULL;
  layer.inputs[0] = new_table(f, KERN_TYPE_F32, SHAPE(count + 1, count), &rows);
  for (size_t i = 0; i < count; i++) rows[i * count + i] = 1;
  tensor *table =
      apply(f, (operation){n->kind, .options = n->options}, output_of(n), layer.inputs, n->input_count);
  /* Floats hold all the classes, and round no other number to one of them. */
  tensor *given = cast_to(f, KERN_TYPE_F32, flattened(f, classes_under(n)));
  tensor *nearest = unary_of(f, KERN_FUNCTION_FLOOR, clamped(f, given, (float_range){0, (float)count}));
  tensor *row =
      chosen(f, binary_of(f, KERN_FUNCTION_EQUAL, nearest, given), nearest, number_of(f, (float)count));
  return replace_with_view(f, n, gathered(f, table, 0, cast_to(f, KERN_TYPE_I32, row)));
}

const rule one_hot_rules[] = {{NODE(ROOT, .holds = can_be_table), .apply = look_up}, {0}};
