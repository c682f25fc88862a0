#include "model/operators/layers/layer.h"

kern_status refuse_weights_of_shape(const node *n, const extents *weights) {
  return REFUSE("its weights, %s, do not fit its input, %s", describe_shape(weights).text,
                describe_shape(&n->inputs[0]->shape).text);
}

kern_status check_weights(const node *n, size_t output_axis) {
  const tensor *weights = n->inputs[WEIGHTS_INPUT], *bias = n->inputs[BIAS_INPUT];
  const scale_list *scales = &weights->scales;
  const size_t channels = weights->shape.dims[output_axis];
  const kern_type bias_type =
      is_quantized(output_of(n)) && !epilogue_of(n)->has_real_bias ? KERN_TYPE_I32 : KERN_TYPE_F32;
  const size_t least = epilogue_of(n)->repeats_bias ? 1 : channels;
  if (bias && (bias->type != bias_type || (element_count(bias) != channels && element_count(bias) != least)))
    return REFUSE("its bias is %s %s, not %zu %s", describe_shape(&bias->shape).text, type_text(bias->type),
                  channels, type_text(bias_type));
  if (is_quantized(weights) && scales->count == 0 && n->inputs[BLOCK_SCALES_INPUT] == NULL)
    return REFUSE("its weights are %s, but have no scale", type_text(weights->type));
  if (scales->count > 1 && (scales->axis != output_axis || scales->count != channels))
    return REFUSE("its weights' scales go along axis %zu, not along the output channels", scales->axis);
  for (size_t i = 0; i < scales->count; i++) {
    if (!(scales->values[i] >= 0 && isfinite(scales->values[i])))
      return REFUSE("its weights have the scale %g", (double)scales->values[i]);
    if (is_quantized(output_of(n)) && scales->zero_points[i] != weights->q.zero_point)
      return REFUSE("its weights' zero points differ between channels");
  }
  return KERN_OK;
}
