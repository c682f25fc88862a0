#include "model/rewrite/masking.h"

#include "model/operators/elementwise/select.h"
#include "model/operators/elementwise/unary.h"
#include "model/operators/movement/rearrange.h"
#include "model/rewrite/match.h"

static masking without_negations(masking m) {
  for (const node *n = m.mask->producer; n; n = m.mask->producer) {
    const bool negates = n->kind == &unary_kind && n->function == KERN_FUNCTION_NOT;
    if (!negates && n->kind != &broadcast_kind) break;
    m.mask = n->inputs[0], m.hidden_at ^= negates;
  }
  return m;
}

static bool find_in_selection(const node *n, masking *found) {
  for (size_t i = 1; i <= 2 && !((const select_options *)n->options)->picks_slices; i++) {
    masking m = {n->inputs[3 - i], n->inputs[0], .hidden_at = i == 1};
    if (read_number(before_broadcast(n->inputs[i]), &m.fill)) return *found = without_negations(m), true;
  }
  return false;
}

/* For `kept` times a mask that has been cast to floats. */
static bool find_in_product(const node *n, masking *found) {
  if (!is_plain_binary(n, KERN_FUNCTION_MULTIPLY)) return false;
  for (size_t i = 0; i < 2; i++) {
    const node *cast = before_broadcast(n->inputs[i])->producer;
    if (cast && cast->kind == &cast_kind && cast->inputs[0]->type == KERN_TYPE_BOOL)
      return *found = without_negations((masking){n->inputs[!i], cast->inputs[0], false, 0}), true;
  }
  return false;
}

/* TensorFlow's converter makes a selection the sum of two such products, with opposite masks. */
static bool find_in_sum(const node *n, masking *found) {
  masking sides[2];
  for (size_t i = 0; i < 2; i++)
    if (!find_in_product(before_broadcast(n->inputs[i])->producer, &sides[i])) return false;
  for (size_t i = 0; i < 2 && sides[0].mask == sides[1].mask && sides[0].hidden_at != sides[1].hidden_at; i++)
    if (read_number(before_broadcast(sides[!i].kept), &sides[i].fill) && isfinite(sides[i].fill))
      return *found = sides[i], n->inputs[i]->readers == 1;
  return false;
}

bool find_masking(const node *n, masking *found) {
  if (!is_plain_float(n)) return false;
  if (n->kind == &select_kind) return find_in_selection(n, found);
  return is_plain_binary(n, KERN_FUNCTION_ADD) ? find_in_sum(n, found) : find_in_product(n, found);
}
