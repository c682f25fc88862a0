/* What the operators of attention share. Their tensors are [batch][heads][rows][depth]. */
#pragma once

#include "model/formats/onnx/operator.h"
#include "model/operators/attention/attention.h"

/* A count of heads, which the node must have. */
size_t head_count(formula *f, const node *n, const char *name);
/* From [batch][rows][heads * depth], and back. */
tensor *split_heads(formula *f, tensor *x, size_t heads, const char *what);
tensor *merged_heads(formula *f, tensor *x);
/* The past may be NULL. */
tensor *after_past(formula *f, tensor *past, tensor *x);
/* Its attribute, unless that is 0 or left out. */
float scale_for(const node *n, const tensor *queries);

/* Each query's place among its rows, plus `first`, which is of integers. It is a column of I32. */
tensor *places_of_queries(formula *f, const tensor *queries, tensor *first);
/* A list with an entry for each of the batch, as I32 with four axes. */
tensor *for_each_of_batch(formula *f, tensor *list, const tensor *queries, const char *what);

/* As attention_of(), but the queries' heads may be a multiple of the others'. All else is broadcast to the
 * scores, and must not enlarge them. */
tensor *grouped_attention(formula *f, attention_request r, tensor **probabilities);

/* Each table has a value for each pair: [batch or 1][rows][pairs]. */
tensor *rotated_heads(formula *f, tensor *x, tensor *cosines, tensor *sines, bool is_interleaved);
/* Those rows of a table. A position outside it fails the run. */
tensor *angles_at(formula *f, tensor *table, tensor *positions);
