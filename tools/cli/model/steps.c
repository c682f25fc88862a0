#include "cli/model/steps.h"

#include "cli/bench/layers.h"
#include "testkit/model_buffers.h"

#include <string.h>

step_text describe_step(const kern_step_info *step, size_t index, size_t stage_before) {
  char window[64] = "";
  const kern_conv_desc *d = step->layer;
  if (d) snprintf(window, sizeof window, "%ux%u/s%u", d->kernel_height, d->kernel_width, d->stride_width);
  if (d && (d->dilation_height > 1 || d->dilation_width > 1))
    snprintf(window + strlen(window), sizeof window - strlen(window), "/d%ux%u", d->dilation_height,
             d->dilation_width);
  /* A stage's first step shows how it is cut, and the others that they follow in its chain. */
  char stage[48] = "|";
  if (step->stage != stage_before) snprintf(stage, sizeof stage, "%zux%zu", step->parts, step->bands);
  step_text line;
  snprintf(line.text, sizeof line.text, "%4zu %-12s %-3s %-15s %-15s %-12s %-6s", index, step->name,
           type_name(step->output->type), describe_dims(step->input->shape, step->input->rank).text,
           describe_dims(step->output->shape, step->output->rank).text, window, stage);
  return line;
}

static problem problem_like(const kern_step_info *step, kern_requantize_scheme scheme) {
  const kern_conv_desc *d = step->layer;
  const size_t *image = step->input->shape;
  const bool is_dense = step->kernel->op == KERN_OPERATOR_CONV;
  const layer_shape shape = {image[1],
                             image[2],
                             d->input_channels,
                             {d->kernel_height, d->kernel_width},
                             {d->stride_height, d->stride_width},
                             {d->dilation_height, d->dilation_width},
                             is_dense ? 1 : (uint32_t)(d->output_channels / d->input_channels),
                             PAD_VALID,
                             image[0]};
  problem p = dwconv_problem(&shape, d->type, scheme);
  if (is_dense) p = as_dense(p, d->output_channels);
  p.layer.pad_top = d->pad_top;
  p.layer.pad_left = d->pad_left;
  p.layer.pad_bottom = d->pad_bottom;
  p.layer.pad_right = d->pad_right;
  p.layer.input_zero_point = d->input_zero_point;
  p.layer.weight_zero_point = d->weight_zero_point;
  return p;
}

static bool have_one_shape(const problem *a, const problem *b) {
  char texts[2][384];
  problem_describe(a, texts[0], sizeof texts[0]);
  problem_describe(b, texts[1], sizeof texts[1]);
  return strcmp(texts[0], texts[1]) == 0;
}

problem *layers_of_model(const kern_model *model, kern_requantize_scheme scheme, size_t *count) {
  size_t steps = 0;
  while (kern_model_step(model, steps)) steps++;
  problem *layers = checked_calloc(steps + 1, sizeof *layers);
  *count = 0;
  for (size_t i = 0; i < steps; i++) {
    const kern_step_info *step = kern_model_step(model, i);
    if (step->layer == NULL || step->kernel->op > KERN_OPERATOR_CONV)
      continue; /* a tuning file has no others */
    layers[*count] = problem_like(step, scheme);
    size_t same = 0;
    while (!have_one_shape(&layers[same], &layers[*count])) same++;
    *count += same == *count;
  }
  return layers;
}
