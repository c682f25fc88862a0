/* The windows of convolutions and pools. Their tensors are batch x channels x one to three axes of space. */
#pragma once

#include "model/formats/onnx/operator.h"
#include "model/operators/layers/convolution.h"

enum { MOST_SPACE_AXES = 3, FIRST_SPACE_AXIS = 2 };
#define OF_WINDOWS "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations:I kernel_shape:I pads:I strides:I"
typedef enum { GIVEN_PADS, NO_PADS, ODD_PAD_AFTER, ODD_PAD_BEFORE } auto_pad;

typedef struct {
  int64_t taps, stride, dilation, before, after;
  int64_t overhang; /* how far the last window goes past the padding */
  sym_int outputs;
} window_axis;

typedef struct {
  size_t rank; /* of space */
  window_axis axes[MOST_SPACE_AXES];
} sliding;

static inline int64_t reach_along(const window_axis *a) { return (a->taps - 1) * a->dilation + 1; }

/* How many axes of space an input or the weights have. They must have some. */
size_t space_rank(formula *f, const tensor *t, const char *what);
/* Entry `index` of an attribute of `count` sizes. */
int64_t listed_size(formula *f, const node *n, const char *name, size_t count, size_t index,
                    int64_t fallback);
/* Just what the attributes say. `taps` has a number for each axis of space, or is NULL. */
sliding read_sliding(formula *f, const node *n, const size_t *taps);
/* The same with auto_pad worked out, and with the outputs. */
sliding fit_sliding(formula *f, const node *n, const size_t *taps);
void share_padding(const node *n, window_axis *a, int64_t total);

/* ---- For kern's own nodes, which take one or two axes of space, as the rows and columns of images ---- */

/* Of the last two, if there are three. */
window window_of(const sliding *g);
tensor *to_images(formula *f, tensor *x);
tensor *from_images(formula *f, tensor *y, size_t rank_of_space);

/* ---- Layers. Their inputs are the file's, and then any scales of the weights ---- */

enum { SCALES_INPUT = BIAS_INPUT + 1 };
#define OF_LAYERS OF_WINDOWS " group:i"

size_t read_groups(formula *f, const node *n, size_t channels);
/* For `prepare`: a node of that row gives the weights kern's order, and loading folds it. */
void arrange_weights(formula *f, node *n, const operator_row *how);
/* Of weights in that order, along each axis of space. Those for one axis are a row. */
const size_t *taps_of(formula *f, const node *n);

/* ---- For any other ---- */

/* The ADD or the MAXIMUM of each window along one axis. */
tensor *folded_windows(formula *f, kern_function function, tensor *x, size_t axis, const window_axis *a);
/* That axis becomes two, the taps and the outputs. `outside` is the padding, or NULL for 0. */
tensor *unfolded(formula *f, tensor *x, size_t axis, const window_axis *a, tensor *outside);
/* Of batch x channels x the taps along each axis x the windows along each. Each value is added to the pixel
 * that lies under that tap of that window. The axes' `outputs` are the result's sides. */
tensor *overlap_added(formula *f, tensor *x, const sliding *g);
