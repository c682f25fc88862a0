#include "model/operators/layers/dense_split.h"

#include "model/plan/bands.h"
#include "operators/thread_split.h"

/* Vectors are mostly whole, and each output takes some finishing. One pixel is bound by reading the
 * weights. */
static uint64_t dense_work(const convolution_request *c) {
  enum { VECTOR_CHANNELS = 16, FINISHING_TAPS = 16, LEAST_PIXELS = 8 };
  const uint64_t outputs = (uint64_t)max_size(pixel_count(c->y), LEAST_PIXELS) *
                           round_up(c->packed->group.output_channels, VECTOR_CHANNELS);
  return is_quantized(c->y) ? outputs * (c->packed->depth + FINISHING_TAPS) / 5
                            : outputs * (c->packed->depth + FINISHING_TAPS / 4) * 3 / 4;
}

dense_split split_for(const planner *p, const convolution_request *c, size_t pixel_grain,
                      size_t channel_grain, bool is_winograd) {
  const dense_size size = {pixel_count(c->y), pixel_grain, c->packed->group.output_channels, channel_grain,
                           is_winograd};
  return (dense_split){pixel_pieces_beside_channels(&size, threads_of(p)), pixel_grain, channel_grain};
}

dense_share take_share(const window_step *w, const dense_split *split, span *items) {
  const size_t channels = w->image.shape->output_channels;
  const span given = *items;
  items->begin = items->end;
  if (split->pixel_pieces == 0) return (dense_share){given, {0, channels}};
  const size_t grains = divide_up(channels, split->channel_grain), piece = given.begin / grains,
               first = piece * grains;
  const span all = {0, w->batch * w->image.output_height * w->image.output_width};
  items->begin = min_size(given.end, first + grains);
  return (dense_share){
      split->pixel_pieces == 1 ? all : piece_of(all, split->pixel_grain, split->pixel_pieces, piece),
      {(given.begin - first) * split->channel_grain,
       min_size((items->begin - first) * split->channel_grain, channels)}};
}

/* The output's own shape does not tell, since that of a fully connected layer has any rank. */
static size_t outputs_along(const window *w, size_t axis, size_t side) {
  const int64_t padded = (int64_t)side + w->before[axis] + w->after[axis];
  return (size_t)((padded - (w->taps[axis] - 1) * w->dilation[axis] - 1) / w->stride[axis] + 1);
}

window_step windows_of(const convolution_request *c, const kern_shape *shape) {
  const size_t *from = c->x->shape.dims;
  return (window_step){{shape, .input_height = from[1], .input_width = from[2],
                        .pad_top = (size_t)c->window->before[0], .pad_left = (size_t)c->window->before[1],
                        .output_height = outputs_along(c->window, 0, from[1]),
                        .output_width = outputs_along(c->window, 1, from[2])},
                       .batch = from[0]};
}

step_request dense_request(const convolution_request *c, const window_step *w, dense_split split,
                           operand inputs[2], operand *output) {
  const size_t channels = c->packed->group.output_channels;
  step_request r = request_for(c);
  r.inputs = (operand_list){inputs, 2};
  r.outputs = (operand_list){output, 1};
  r.division = divide_windows(w, dense_work(c));
  r.division.work_per_call +=
      channels * c->packed->depth * element_size(c->x); /* the weights come from L2 again */
  if (split.pixel_pieces) {
    r.division = (step_division){split.pixel_pieces * divide_up(channels, split.channel_grain),
                                 .work = r.division.work};
    inputs[0].is_itemwise = inputs[1].is_itemwise = output->is_itemwise = false;
  }
  return r;
}
