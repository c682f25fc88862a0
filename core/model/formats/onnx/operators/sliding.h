/* The windows of convolutions and pools. Their tensors are batch x channels x one to three axes of space. */
#pragma once

#include "model/formats/onnx/operator.h"
#include "model/operators/window.h"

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

/* Entry `index` of an attribute of `count` sizes. */
int64_t listed_size(formula *f, const node *n, const char *name, size_t count, size_t index,
                    int64_t fallback);
/* Just what the attributes say. `taps` has a number for each axis of space, or is NULL. */
sliding read_sliding(formula *f, const node *n, const size_t *taps);
/* The same with auto_pad worked out, and with the outputs. */
sliding fit_sliding(formula *f, const node *n, const size_t *taps);
void share_padding(const node *n, window_axis *a, int64_t total);

/* ---- For kern's own nodes, which take one or two axes of space, as the rows and columns of images ---- */

window window_of(const sliding *g);
tensor *to_images(formula *f, tensor *x);
tensor *from_images(formula *f, tensor *y, size_t space_rank);

/* ---- For any other ---- */

/* The ADD or the MAXIMUM of each window along one axis. */
tensor *folded_windows(formula *f, kern_function function, tensor *x, size_t axis, const window_axis *a);
/* That axis becomes two, the taps and the outputs. `outside` is the padding, or NULL for 0. */
tensor *unfolded(formula *f, tensor *x, size_t axis, const window_axis *a, tensor *outside);
