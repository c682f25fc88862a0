/* Depthwise convolution of a signal that arrives in pieces. The stream holds the steps from the next window's
 * start on. A short piece joins them there. Of a long one only the start does, and the rest is read in place.
 */
#include "base/memory.h"
#include "base/validate.h"
#include "machine/float_mode.h"
#include "operators/dwconv.h"
#include "operators/tensors.h"

#include <stdlib.h>
#include <string.h>

enum { LEAST_ROOM_BYTES = 4096 };

struct kern_dwconv_stream {
  dwconv_path path;
  size_t reach, stride, step_bytes;
  size_t room, capacity; /* in steps: the longest piece that is copied whole, and the history's size */
  size_t first, held;    /* the history's steps in use */
  size_t skipped;        /* steps still to drop, where the stride is longer than the reach */
  char *history;
};

static kern_status check_causal(const kern_dwconv *op) {
  const geometry *g = &op->geometry;
  if (op->bound.shape.kernel_height != 1)
    return REFUSE("the operator's kernel_height is %u; a stream needs 1", op->bound.shape.kernel_height);
  if (g->same_padding || g->vertical.pad_before || g->vertical.pad_after || g->horizontal.pad_after)
    return REFUSE("the operator has %s; a stream needs explicit padding, on the left only",
                  g->same_padding           ? "SAME padding"
                  : g->horizontal.pad_after ? "pad_right"
                                            : "pad_top or pad_bottom");
  if (g->horizontal.pad_before >= g->horizontal.reach)
    return REFUSE("the operator's pad_left is %zu; a stream needs less than the kernel's reach, %zu",
                  g->horizontal.pad_before, g->horizontal.reach);
  return KERN_OK;
}

/* For `count` outputs, which is not 0, without tensors. */
static rectangle row_of(const kern_dwconv_stream *s, size_t count, size_t input_pixel_stride) {
  const kern_dwconv *op = s->path.op;
  const size_t width = (count - 1) * s->stride + s->reach,
               output_pixel_stride = op->geometry.output_pixel_stride;
  return (rectangle){&op->bound.shape,
                     op->bound.constants,
                     NULL,
                     1,
                     width,
                     width * input_pixel_stride,
                     input_pixel_stride,
                     0,
                     0,
                     NULL,
                     1,
                     count,
                     count * output_pixel_stride,
                     output_pixel_stride};
}

kern_status kern_dwconv_stream_create(const kern_dwconv *op, kern_dwconv_stream **stream) {
  REQUIRE_POINTER(op);
  REQUIRE_POINTER(stream);
  TRY(check_causal(op));
  const kern_shape *shape = &op->bound.shape;
  kern_dwconv_stream s = {{.op = op},
                          op->geometry.horizontal.reach,
                          shape->stride_width,
                          .step_bytes = shape->input_channels * type_size(shape->type)};
  s.room = max_size(s.reach, LEAST_ROOM_BYTES / s.step_bytes);
  s.capacity = s.reach - 1 + s.room;
  s.path = dwconv_choose_path(op, row_of(&s, 1, shape->input_channels));
  s.history = allocate(s.capacity, s.step_bytes, "the stream's history");
  kern_dwconv_stream *made = s.history ? allocate(1, sizeof *made, "a stream") : NULL;
  if (made == NULL) {
    free(s.history);
    return KERN_ERROR_MEMORY;
  }
  ((kern_dwconv *)op)->streams++;
  *made = s;
  kern_dwconv_stream_reset(made);
  *stream = made;
  return KERN_OK;
}

/* Padding stands for zero, which in 8 bits is the input's zero point. */
void kern_dwconv_stream_reset(kern_dwconv_stream *stream) {
  if (stream == NULL) return;
  stream->first = stream->skipped = 0;
  stream->held = stream->path.op->geometry.horizontal.pad_before;
  memset(stream->history, stream->path.op->bound.shape.input_zero_point, stream->held * stream->step_bytes);
}

void kern_dwconv_stream_destroy(kern_dwconv_stream *stream) {
  if (stream == NULL) return;
  kern_dwconv_destroy((kern_dwconv *)stream->path.op);
  free(stream->history);
  free(stream);
}

static size_t input_pitch(const kern_dwconv_stream *s) {
  return s->path.op->geometry.input_pixel_stride * type_size(s->path.op->bound.shape.type);
}

static void append(kern_dwconv_stream *s, const char *input, size_t steps) {
  if (s->first + s->held + steps > s->capacity) {
    memmove(s->history, s->history + s->first * s->step_bytes, s->held * s->step_bytes);
    s->first = 0;
  }
  char *to = s->history + (s->first + s->held) * s->step_bytes;
  if (input_pitch(s) == s->step_bytes)
    memcpy(to, input, steps * s->step_bytes);
  else
    for (size_t i = 0; i < steps; i++)
      memcpy(to + i * s->step_bytes, input + i * input_pitch(s), s->step_bytes);
  s->held += steps;
}

static void convolve(kern_dwconv_stream *s, const char *input, size_t input_pixel_stride, size_t count,
                     void *output) {
  if (count == 0) return;
  const binding *b = &s->path.op->bound;
  rectangle row = row_of(s, count, input_pixel_stride);
  row.input = input;
  row.output = output;
  geometry_split(&b->ctx->threads, work_of(count * b->shape.output_channels, b->shape.kernel_width), &row, 1,
                 dwconv_run_path, &s->path);
}

/* `steps` is not 0, and starts with no step that is to be dropped. */
static void take(kern_dwconv_stream *s, const char *input, size_t steps, size_t outputs, char *output) {
  const kern_dwconv *op = s->path.op;
  const size_t old = s->held, total = old + steps, used = outputs * s->stride;
  const bool is_short = steps <= s->room;
  const size_t near = is_short ? outputs : min_size(outputs, divide_up(old, s->stride));
  append(s, input, is_short ? steps : s->reach - 1);
  convolve(s, s->history + s->first * s->step_bytes, op->bound.shape.input_channels, near, output);
  if (near < outputs)
    convolve(s, input + (near * s->stride - old) * input_pitch(s), op->geometry.input_pixel_stride,
             outputs - near,
             output + near * op->geometry.output_pixel_stride * type_size(op->bound.shape.type));
  const size_t left = total - min_size(used, total);
  s->skipped = used - min_size(used, total);
  s->first = is_short && left ? s->first + used : 0;
  s->held = is_short ? left : 0;
  if (!is_short && left) append(s, input + (steps - left) * input_pitch(s), left);
}

static kern_status check_buffers(const kern_dwconv *op, size_t steps, const void *input, size_t outputs,
                                 const void *output) {
  REQUIRE_POINTER(input);
  REQUIRE_POINTER(output);
  if (steps > KERN_MAX_IMAGE_SIDE) return check_range("steps", steps, 0, KERN_MAX_IMAGE_SIDE);
  size_t output_bytes = 0;
  return check_rows_apart(&op->bound.shape, "steps", steps, input, op->geometry.input_pixel_stride, outputs,
                          output, op->geometry.output_pixel_stride, &output_bytes);
}

kern_status kern_dwconv_stream_push(kern_dwconv_stream *stream, size_t steps, const void *input, void *output,
                                    size_t *output_steps) {
  REQUIRE_POINTER(stream);
  REQUIRE_POINTER(output_steps);
  const size_t dropped = min_size(stream->skipped, steps), total = stream->held + steps - dropped;
  const size_t outputs = total < stream->reach ? 0 : (total - stream->reach) / stream->stride + 1;
  if (steps) TRY(check_buffers(stream->path.op, steps, input, outputs, output));
  stream->skipped -= dropped;
  if (dropped < steps) {
    const float_state before = hide_invalid_operations();
    take(stream, (const char *)input + dropped * input_pitch(stream), steps - dropped, outputs, output);
    stop_hiding_invalid_operations(&before);
  }
  *output_steps = outputs;
  return KERN_OK;
}
