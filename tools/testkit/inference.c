#include "testkit/network.h"

#include <string.h>

kern_status inference_create(const network *net, kern_context *ctx, placement place, inference *made) {
  *made = (inference){.net = net};
  for (size_t i = 0; i < ACTIVATION_BUFFERS; i++)
    made->activations[i] = buffer_create(net->buffer_floats * sizeof(float), place);
  kern_status status = KERN_OK;
  for (size_t i = 0; status == KERN_OK && i < net->count; i++) {
    const problem p = layer_problem(&net->layers[i]);
    status = p.op == KERN_OPERATOR_DWCONV ? kern_dwconv_create(ctx, &p.layer, &made->depthwise[i])
                                          : kern_pointwise_create(ctx, &p.pointwise, &made->pointwise[i]);
  }
  return status;
}

enum { RUN = 3 * IMAGE_CHANNELS, PATCH = 3 * RUN, PART = 28, LINE_FLOATS = 16 };

/* The 3x3 patches under output row `y`. At stride 2 on an even side, only the top and left meet the padding.
 * Runs are copied a little too long, as whole vectors; the next run overwrites the excess. */
static void gather_patches(const layer *stem, const float *image, size_t y, float *to) {
  enum { COPIED = 12 };
  const size_t pitch = stem->side * IMAGE_CHANNELS;
  const float *middle = image + 2 * y * pitch,
              *rows[3] = {y ? middle - pitch : middle, middle, middle + pitch};
  for (size_t ky = 0; ky < 3; ky++) {
    memset(to + ky * RUN, 0, IMAGE_CHANNELS * sizeof *to);
    memcpy(to + ky * RUN + IMAGE_CHANNELS, rows[ky], (RUN - IMAGE_CHANNELS) * sizeof *to);
  }
  for (size_t x = 1; x < stem->output_side; x++) {
    const size_t from = (2 * x - 1) * IMAGE_CHANNELS;
    memcpy(to + x * PATCH, rows[0] + from, COPIED * sizeof *to);
    memcpy(to + x * PATCH + RUN, rows[1] + from, COPIED * sizeof *to);
    memcpy(to + x * PATCH + (size_t)2 * RUN, rows[2] + from, COPIED * sizeof *to);
  }
  for (size_t x = 0; y == 0 && x < stem->output_side; x++) memset(to + x * PATCH, 0, RUN * sizeof *to);
}

typedef struct {
  const inference *run;
  _Atomic kern_status status;
} stem_job;

/* A row at a time, so that the patches never leave the core's first cache. */
static void run_stem_row(void *argument, size_t y) {
  stem_job *job = argument;
  const layer *stem = &job->run->net->layers[0];
  float patches[(IMAGE_SIDE / 2 + 1) * PATCH], *output = job->run->activations[stem->to].data;
  gather_patches(stem, job->run->net->image, y, patches);
  /* In parts, each of which hides the fetching of some of the next two rows of the image. */
  const size_t width = stem->output_side, fetched_per_pixel = (size_t)4 * IMAGE_CHANNELS;
  const float *next = job->run->net->image + (y + 1) * width * fetched_per_pixel;
  for (size_t x = 0; x < width; x += PART) {
    const size_t count = width - x < PART ? width - x : PART;
    for (size_t i = 0; y + 1 < width && i < count * fetched_per_pixel; i += LINE_FLOATS)
      __builtin_prefetch(next + x * fetched_per_pixel + i);
    const kern_status status = kern_pointwise_run(job->run->pointwise[0], count, patches + x * PATCH, NULL,
                                                  output + (y * width + x) * stem->outputs);
    if (status != KERN_OK) job->status = status;
  }
}

static kern_status run_stem(const inference *run) {
  stem_job job = {run, KERN_OK};
  const size_t rows = run->net->layers[0].output_side;
  if (run->parallel_for)
    run->parallel_for(run->pool, rows, run_stem_row, &job);
  else
    for (size_t y = 0; y < rows; y++) run_stem_row(&job, y);
  return job.status;
}

kern_status inference_run_layer(const inference *run, size_t index) {
  const layer *l = &run->net->layers[index];
  float *input = run->activations[l->from].data, *output = run->activations[l->to].data;
  if (l->kind == LAYER_STEM) return run_stem(run);
  if (run->depthwise[index])
    return kern_dwconv_run(run->depthwise[index], 1, l->side, l->side, input, output);
  return kern_pointwise_run(run->pointwise[index], l->output_side * l->output_side, input,
                            l->residual ? output : NULL, output);
}

kern_status inference_run(const inference *run) {
  kern_status status = KERN_OK;
  for (size_t i = 0; status == KERN_OK && i < run->net->count; i++) status = inference_run_layer(run, i);
  return status;
}

const float *inference_logits(const inference *run) {
  return run->activations[run->net->layers[run->net->count - 1].to].data;
}

void inference_destroy(inference *run) {
  for (size_t i = 0; i < MAX_LAYERS; i++) {
    kern_dwconv_destroy(run->depthwise[i]);
    kern_pointwise_destroy(run->pointwise[i]);
  }
  for (size_t i = 0; i < ACTIVATION_BUFFERS; i++) buffer_destroy(&run->activations[i]);
}
