#include "model/operators/attention/kv_cache.h"

#include "model/operators/elementwise/map_step.h"
#include "model/operators/movement/strided_view.h"
#include "model/plan/copy.h"

#include <string.h>

/* ---- Appending. The items are matrices ---- */

static kern_status infer_append(node *n) {
  const tensor *past = n->inputs[PAST_INPUT], *fresh = n->inputs[NEW_ROWS_INPUT],
               *capacity = n->inputs[CAPACITY_INPUT];
  extents shape = fresh->shape;
  const size_t axis = shape.rank - 2;
  if (past->shape.rank == shape.rank) set_size(&shape, axis, row_count(past));
  if (past->type != fresh->type || !are_equal(&shape, &past->shape))
    return REFUSE("its cache, %s %s, does not fit the new rows, %s %s", describe_shape(&past->shape).text,
                  type_text(past->type), describe_shape(&fresh->shape).text, type_text(fresh->type));
  set_size(&shape, axis, capacity ? sym_at(capacity, 0) : sym_add(row_count(past), row_count(fresh)));
  return set_shape(output_of(n), shape);
}

/* Sizes are in rows. */
typedef struct {
  size_t matrices, matrices_per_length, past, fresh, capacity, row_bytes;
  matrix_list new_rows;
} append_step;

/* A cache comes from memory, which a core reads a third faster in several streams. An odd number of lines
 * lies between them, so that they do not share their cache sets. */
static void copy_in_streams(char *to, const char *from, size_t bytes) {
  enum { STREAMS = 4, LEAST_BYTES = 128 << 10 };
  const size_t each = bytes < LEAST_BYTES ? 0 : ((bytes / STREAMS / CACHE_LINE - 1) | 1) * CACHE_LINE;
  for (size_t done = 0; done < each; done += CACHE_LINE)
    for (size_t i = 0; i < STREAMS; i++) memcpy(to + i * each + done, from + i * each + done, CACHE_LINE);
  copy_in_parts(to + STREAMS * each, from + STREAMS * each, bytes - STREAMS * each);
}

static void append_to_matrix(const append_step *s, const step_args *args, size_t matrix) {
  const int32_t *lengths = (const int32_t *)args->inputs[2];
  const size_t used = lengths ? (size_t)lengths[matrix / s->matrices_per_length] : s->past,
               bytes = s->row_bytes;
  const bool is_in_place = args->inputs[0] == args->outputs[0];
  const char *past = args->inputs[0] + matrix * s->past * bytes,
             *fresh = args->inputs[1] + matrix_offset(&s->new_rows, matrix) * sizeof(float);
  char *to = args->outputs[0] + matrix * s->capacity * bytes;
  if (!is_in_place)
    copy_in_streams(to, past, used * bytes);
  else if (to != past)
    memmove(to, past, used * bytes);
  for (size_t row = 0; row < s->fresh; row++)
    memcpy(to + (used + row) * bytes, fresh + row * s->new_rows.row_stride * sizeof(float), bytes);
  if (!is_in_place || s->capacity != s->past)
    memset(to + (used + s->fresh) * bytes, 0, (s->capacity - used - s->fresh) * bytes);
}

/* Matrices that grow in place push each other along. One call then moves them all, from the last. */
static void run_append(const step *given, const step_args *args) {
  const append_step *s = given->details;
  span matrices = args->items;
  if (args->inputs[0] == args->outputs[0] && s->capacity != s->past)
    matrices.end = matrices.begin ? 0 : s->matrices;
  for (size_t matrix = matrices.end; matrix-- > matrices.begin;) append_to_matrix(s, args, matrix);
}

static kern_status lower_append(planner *p, const node *n) {
  tensor *past = n->inputs[PAST_INPUT], *fresh = n->inputs[NEW_ROWS_INPUT], *y = output_of(n);
  const extents batch = batch_of(y);
  const size_t axis = batch.rank;
  append_step s = {elements_in(&batch),    elements_between(&batch, 1, axis),
                   past->shape.dims[axis], fresh->shape.dims[axis],
                   y->shape.dims[axis],    .row_bytes = last_dim(y) * sizeof(float)};
  TRY(list_matrices(p, fresh, &batch, &s.new_rows));
  return add_step(
      p, (step_request){.name = "append",
                        .run = run_append,
                        DETAILS(s),
                        .inputs = OPERANDS(whole(past), by_strides(fresh), whole(n->inputs[LENGTHS_INPUT])),
                        .outputs = OPERANDS(whole(y)),
                        .division = {.items = s.matrices},
                        .can_run_in_place = true});
}

const node_kind append_kind = {.types = F32_TYPE,
                               .parameters = 1u << CAPACITY_INPUT,
                               .flags = TAKES_EMPTY | MIXES_TYPES | TAKES_OPEN_SIZES,
                               .infer = infer_append,
                               .lower = lower_append,
                               .strided_inputs = 1u << NEW_ROWS_INPUT};

/* ---- Checking the lengths ---- */

typedef struct {
  const char *what;
  size_t count;
  int64_t most;
} within_check;

static void check_within(const step *given, const step_args *args) {
  const within_check *s = given->details;
  for (size_t i = 0; i < s->count; i++) {
    const int32_t value = ((const int32_t *)args->inputs[0])[i];
    if (value >= 0 && value <= s->most) continue;
    fail_check(given, args, "%s is %d; it must be from 0 to %lld", s->what, (int)value, (long long)s->most);
    return;
  }
}

static kern_status lower_within(planner *p, const node *n) {
  const within_check s = {*(const char *const *)n->options, element_count(n->inputs[0]),
                          integer_at(n->inputs[1], 0)};
  TRY(add_check(p, n->inputs[0], (step_request){.run = check_within, DETAILS(s)}));
  return share_storage(p, output_of(n), n->inputs[0]);
}

const node_kind within_kind = {.options_size = sizeof(const char *),
                               .types = KERN_TYPE_BIT(KERN_TYPE_I32),
                               .parameters = 1u << 1,
                               .flags = TAKES_OPEN_SIZES | HAS_CHECK,
                               .infer = infer_same_shape,
                               .lower = lower_within};
