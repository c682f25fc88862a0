#include "model/operators/layers/merged_groups.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

size_t groups_to_merge(size_t outputs, size_t groups) {
  size_t merged = max_size(MOST_MERGED_GROUPS / (outputs / groups), 1);
  while (groups % merged) merged--;
  return merged;
}

kern_status merge_weights(arena *memory, const tensor *given, size_t element_bytes, size_t outputs,
                          size_t count, layer_weights *w) {
  const size_t taps = w->depth / last_dim(given), run = last_dim(given) * element_bytes;
  const size_t bytes = w->outputs * taps * count * run;
  char *to = NULL;
  TRY(ARENA_NEW(memory, to, bytes));
  if (element_bytes == 1) memset(to, given->q.zero_point, bytes);
  for (size_t i = 0; i < w->outputs * taps; i++)
    memcpy(to + (i * count + i / taps / outputs % count) * run, (const char *)w->weights + i * run, run);
  w->weights = to;
  w->depth *= count;
  return KERN_OK;
}

static void destroy_merged(void *given) {
  merged_conv *op = given;
  kern_conv_destroy(op->merged);
  for (size_t i = 0; i < op->count; i++) kern_conv_destroy(op->apart[i]);
  free(op);
}

static kern_status create_apart(kern_context *ctx, kern_conv_desc d, const float *unmerged, size_t count,
                                size_t index, kern_conv **op) {
  kern_activation_desc activation = *d.activation;
  d.input_channels /= count;
  d.output_channels /= count;
  const size_t first = index * d.output_channels;
  d.weights = unmerged + first * d.kernel_height * d.kernel_width * d.input_channels;
  if (d.bias) d.bias = (const float *)d.bias + first;
  if (activation.slopes) activation.slopes = (const float *)activation.slopes + first;
  d.activation = &activation;
  return conv_create(ctx, &d, (conv_arithmetic){0}, op);
}

kern_status create_merged(kern_context *ctx, const kern_conv_desc *desc, const float *unmerged, size_t count,
                          owned_operator *made) {
  merged_conv *op = allocate(1, sizeof *op, "an operator");
  if (op == NULL) return KERN_ERROR_MEMORY;
  op->count = count;
  kern_status status = conv_create(ctx, desc, (conv_arithmetic){0}, &op->merged);
  for (size_t i = 0; i < count && status == KERN_OK; i++)
    status = create_apart(ctx, *desc, unmerged, count, i, &op->apart[i]);
  if (status == KERN_OK)
    *made = (owned_operator){op, destroy_merged};
  else
    destroy_merged(op);
  return status;
}

/* Such an input makes all outputs of the other groups NaN, so it shows in a pixel's first channel or its
 * last. */
static bool has_spread_nan(const rectangle *r) {
  const size_t last = r->shape->output_channels - 1;
  for (size_t y = 0; y < r->output_height; y++) {
    const float *pixel = (const float *)r->output + y * r->output_row_stride;
    for (size_t x = 0; x < r->output_width; x++, pixel += r->output_pixel_stride)
      if (isunordered(pixel[0], pixel[last])) return true;
  }
  return false;
}

void keep_nans_in_their_groups(const merged_conv *op, const rectangle *r) {
  if (!has_spread_nan(r)) return;
  for (size_t i = 0; i < op->count; i++) {
    const binding *bound = (const binding *)op->apart[i];
    rectangle own = *r;
    own.shape = &bound->shape;
    own.constants = bound->constants;
    own.input = (const float *)r->input + i * own.shape->input_channels;
    own.output = (float *)r->output + i * own.shape->output_channels;
    conv_run_part(&(conv_call){op->apart[i], &own, 1, .channel_end = own.shape->output_channels}, &own);
  }
}
