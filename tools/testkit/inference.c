#include "testkit/network.h"

kern_status inference_create(const network *net, kern_context *ctx, placement place, inference *made) {
  *made = (inference){.net = net};
  for (size_t i = 0; i < ACTIVATION_BUFFERS; i++)
    made->activations[i] = buffer_create(net->buffer_floats * sizeof(float), place);
  kern_status status = KERN_OK;
  for (size_t i = 0; status == KERN_OK && i < net->count; i++) {
    const problem p = layer_problem(&net->layers[i]);
    const kern_conv_desc dense = conv_desc_of(&p);
    status = p.op == KERN_OPERATOR_DWCONV ? kern_dwconv_create(ctx, &p.layer, &made->depthwise[i])
                                          : kern_conv_create(ctx, &dense, &made->dense[i]);
  }
  return status;
}

kern_status inference_run_layer(const inference *run, size_t index) {
  const layer *l = &run->net->layers[index];
  float *input = run->activations[l->from].data, *output = run->activations[l->to].data;
  if (l->kind == LAYER_STEM) input = run->net->image;
  if (run->depthwise[index])
    return kern_dwconv_run(run->depthwise[index], 1, l->side, l->side, input, output);
  return kern_conv_run(run->dense[index], 1, l->side, l->side, input, l->residual ? output : NULL, output);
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
    kern_conv_destroy(run->dense[i]);
  }
  for (size_t i = 0; i < ACTIVATION_BUFFERS; i++) buffer_destroy(&run->activations[i]);
}
