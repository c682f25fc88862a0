/* The layers that benchmarks and tuning run: named sets, or what the command line describes. */
#pragma once

#include "cli/bench/workload.h"

problem dwconv_problem(const layer_shape *shape, kern_type type, kern_requantize_scheme scheme);

/* A dense convolution with the same input and window. */
problem as_dense(problem p, size_t outputs);

void add_dwconv_layers(const settings *s, problem_list *list);
void add_pointwise_layers(const settings *s, problem_list *list);
void add_conv_layers(const settings *s, problem_list *list);
/* Depthwise; with --outputs pointwise; and with a window too, dense. */
void add_given_layer(const settings *s, problem_list *list);
/* What --shape and its companions describe. */
problem given_layer(const settings *s);
