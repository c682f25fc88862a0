/* The pool kernel averages one small block of the window at a time, and the blocks are added up in doubles:
 *
 *     for each output pixel, for each chunk of channels, for each block of its window */
#include "model/operators/vision/long_average.h"

#include "scalar/scalar.h"

#include <math.h>

enum { CHUNK_CHANNELS = 256 };

typedef struct {
  window_step window;
  const binding *block; /* the average of one block, over one chunk */
} long_average_step;

/* `r` has one output pixel, and the inputs under its window. */
static void average_chunk(const binding *block, const rectangle *r, size_t first_channel) {
  const kern_shape *s = &block->shape;
  double sums[CHUNK_CHANNELS] = {0};
  float averages[CHUNK_CHANNELS];
  kern_pool_args args = {sizeof args, *r};
  rectangle *part = &args.image;
  part->shape = s;
  part->constants = block->constants;
  part->output = averages;
  for (size_t y = 0; y < r->input_height; y += s->kernel_height)
    for (size_t x = 0; x < r->input_width; x += s->kernel_width) {
      part->input =
          (const float *)r->input + y * r->input_row_stride + x * r->input_pixel_stride + first_channel;
      part->input_height = min_size(s->kernel_height, r->input_height - y);
      part->input_width = min_size(s->kernel_width, r->input_width - x);
      block->kernel->code.pool(&args);
      const double pixels = (double)(part->input_height * part->input_width);
      for (size_t c = 0; c < s->input_channels; c++) sums[c] += pixels * averages[c];
    }
  const double share = 1 / (double)(r->input_height * r->input_width);
  for (size_t c = 0; c < s->input_channels; c++)
    ((float *)r->output)[first_channel + c] = clamp_f32((float)(sums[c] * share), r->shape);
}

static void run_long_average(const step *s, const step_args *args) {
  const binding *block = ((const long_average_step *)s->details)->block;
  for (size_t item = args->items.begin; item < args->items.end; item++) {
    rectangle r = first_rectangle(s, args, (span){item, item + 1});
    r.input_height = min_size(r.input_height, r.shape->kernel_height - r.pad_top);
    r.input_width = min_size(r.input_width, r.shape->kernel_width - r.pad_left);
    r.pad_top = r.pad_left = 0;
    /* The kernel's channels are fixed, so the last chunk overlaps the one before. */
    const size_t channels = r.shape->input_channels, chunk = block->shape.input_channels;
    for (size_t c = 0; c < channels; c += chunk) average_chunk(block, &r, min_size(c, channels - chunk));
  }
}

kern_status add_long_average(planner *p, const kern_shape *shape, window_step windows, step_request request) {
  kern_shape block = *shape;
  block.input_channels = min_size(shape->input_channels, CHUNK_CHANNELS);
  block.kernel_width = (uint32_t)min_size(shape->kernel_width, AVERAGED_BLOCK);
  block.kernel_height = (uint32_t)min_size(shape->kernel_height, AVERAGED_BLOCK / block.kernel_width);
  block.stride_height = block.stride_width = 1;
  block.max_pad_height = block.kernel_height - 1;
  block.max_pad_width = block.kernel_width - 1;
  block.min = -INFINITY;
  block.max = INFINITY;
  TRY(arena_copy(step_memory(p), shape, sizeof *shape, (void *)&windows.image.shape));
  binding *bound = NULL;
  TRY(binding_create(sizeof *bound, context_of(p), &block, NULL,
                     &(kern_constants){.scales = &(kern_scale){0}}, &bound));
  const long_average_step s = {windows, bound};

  request.run = run_long_average;
  request.details = &s, request.details_size = sizeof s;
  return add_step_with(p, bound, request);
}
