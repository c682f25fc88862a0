#include "model/operators/movement/batch_blocks.h"

#include "model/plan/copy.h"

static kern_status infer(node *n) {
  batch_blocks_options *o = n->options;
  extents shape = n->inputs[0]->shape;
  if (shape.rank != 3) TRY(require_rank(n->inputs[0], "input", 4));
  const size_t axes = shape.rank - 2;
  TRY(require_integers(n->inputs[1], "block", axes));
  TRY(require_integers(n->inputs[2], "paddings or crops", 2 * axes));
  window *w = &o->window;
  w->dilation[1] = 1;
  for (size_t i = 0; i < axes; i++) {
    const int64_t block = w->dilation[i] = integer_at(n->inputs[1], i), side = (int64_t)shape.dims[1 + i],
                  batch = (int64_t)shape.dims[0];
    w->before[i] = integer_at(n->inputs[2], 2 * i);
    w->after[i] = integer_at(n->inputs[2], 2 * i + 1);
    const int64_t margins = w->before[i] + w->after[i];
    const bool to_batch = o->to_batch;
    if (block < 1 || w->before[i] < 0 || w->after[i] < 0 || (to_batch ? side + margins : batch) % block != 0)
      return REFUSE("its block and margins do not fit its input, %s",
                    describe_shape(&n->inputs[0]->shape).text);
    shape.dims[0] = to_dimension(to_batch ? batch * block : batch / block);
    shape.dims[1 + i] = to_dimension(to_batch ? (side + margins) / block : side * block - margins);
  }
  return set_shape(output_of(n), shape);
}

static extents as_image(const extents *s) {
  return s->rank == 4 ? *s : SHAPE(s->dims[0], s->dims[1], 1, s->dims[2]);
}

static kern_status lower(planner *p, const node *n) {
  const batch_blocks_options *o = n->options;
  const bool to_batch = o->to_batch;
  tensor *space = to_batch ? n->inputs[0] : output_of(n), *batch = to_batch ? output_of(n) : n->inputs[0],
         *padded = NULL;
  const extents image = as_image(&space->shape), small = as_image(&batch->shape);
  const size_t down = (size_t)o->window.dilation[0], across = (size_t)o->window.dilation[1];
  const extents whole = SHAPE(image.dims[0], small.dims[1] * down, small.dims[2] * across, image.dims[3]);
  const bool has_margins = !are_equal(&image, &whole);
  if (has_margins) TRY(new_tensor(p->graph, output_of(n), whole, &padded));
  const size_t corner[4] = {0, (size_t)o->window.before[0], (size_t)o->window.before[1], 0};
  const copy_pattern pad = box_pattern(&image, &image, NULL, &whole, corner);
  const ptrdiff_t row = stride_of(&whole, 1), pixel = stride_of(&whole, 2);
  copy_pattern deal = {.rank = 6,
                       .axes = {{down, row, 0},
                                {across, pixel, 0},
                                {whole.dims[0], stride_of(&whole, 0), 0},
                                {small.dims[1], row * (ptrdiff_t)down, 0},
                                {small.dims[2], pixel * (ptrdiff_t)across, 0},
                                {whole.dims[3], 1, 0}}};
  fill_in_order(&deal);
  if (!has_margins)
    return to_batch ? add_copy(p, deal, space, batch) : add_copy(p, inverse_copy(deal), batch, space);
  if (!to_batch) {
    TRY(add_copy(p, inverse_copy(deal), batch, padded));
    return add_copy(p, inverse_copy(pad), padded, space);
  }
  TRY(add_clearing(p, padded));
  TRY(add_copy(p, pad, space, padded));
  return add_copy(p, deal, padded, batch);
}

const node_kind batch_blocks_kind = {.options_size = sizeof(batch_blocks_options),
                                     .types = ANY_TYPE,
                                     .parameters = PARAMETERS_FROM(1),
                                     .infer = infer,
                                     .lower = lower};
