#include "model/operators/signal/frames.h"

#include "model/operators/elementwise/map_step.h"
#include "model/operators/movement/strided.h"

static kern_status describe_frames(const node *n, strided_copy *copy) {
  const size_t *dims = n->inputs[0]->shape.dims, *options = n->options, length = options[0], hop = options[1];
  const extents *from = &n->inputs[0]->shape;
  if (sym_is_below(size_at(from, 2), (int64_t)length)) return REFUSE("its frames are longer than its signal");
  const sym_int count =
      sym_divide(sym_offset(size_at(from, 2), (int64_t)hop - (int64_t)length), fixed((int64_t)hop));
  copy->shape = SYM_SHAPE(size_at(from, 0), fixed(1), count, fixed((int64_t)length));
  read_along(copy, dims[0], (ptrdiff_t)dims[2]);
  read_along(copy, copy->shape.dims[2], (ptrdiff_t)hop);
  read_along(copy, length, 1);
  return KERN_OK;
}
STRIDED_KIND(frames, 2 * sizeof(size_t), TAKES_OPEN_SIZES);

static kern_status lower_windowed_frames(planner *p, const node *n) {
  tensor *x = n->inputs[0], *y = output_of(n);
  const size_t *to = y->shape.dims, hop = ((const size_t *)n->options)[1];
  const row_layout rows = {to[3], 2, 1, 1, {{to[2], hop, 0}, {to[0], x->shape.dims[2], 0}}};
  return add_map(p, kernel_of_function(KERN_FUNCTION_MULTIPLY, KERN_TYPE_F32, NO_CLAMP), rows, x,
                 n->inputs[1], y);
}

const node_kind windowed_frames_kind = {.options_size = 2 * sizeof(size_t),
                                        .types = F32_TYPE,
                                        .flags = TAKES_OPEN_SIZES,
                                        .infer = infer_frames,
                                        .lower = lower_windowed_frames};
