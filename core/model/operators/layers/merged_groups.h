/* A convolution's groups with few outputs would leave lanes empty. So neighbours are computed as one group,
 * whose weights stand for 0 between the real ones.
 *
 * Zero times a NaN or an infinity is NaN, which must not reach the neighbours. So floats also get an operator
 * for each real group, and those compute again where that has happened. Both give the same bits otherwise. */
#pragma once

#include "model/operators/layers/layer_weights.h"
#include "operators/conv.h"

enum { MOST_MERGED_GROUPS = 8 };

/* How many neighbours to take together. It divides `groups`. */
size_t groups_to_merge(size_t outputs, size_t groups);

/* For the weights of all the node's groups. `outputs` are those of one real group. */
kern_status merge_weights(arena *memory, const tensor *given, size_t element_bytes, size_t outputs,
                          size_t count, layer_weights *w);

typedef struct {
  kern_conv *merged, *apart[MOST_MERGED_GROUPS];
  size_t count;
} merged_conv;

/* Of floats. `desc` is that of the merged group, and `unmerged` has its weights without the zeros. */
kern_status create_merged(kern_context *ctx, const kern_conv_desc *desc, const float *unmerged, size_t count,
                          owned_operator *made);

/* Call it once `merged` has computed the rectangle. */
void keep_nans_in_their_groups(const merged_conv *op, const rectangle *r);
