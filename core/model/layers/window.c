#include "base/validate.h"
#include "model/layers/layers.h"

kern_status infer_window(node *n, size_t channels) {
  const extents *image = &n->inputs[0]->shape;
  window *w = &n->window;
  extents shape = {4, {image->dims[0], 0, 0, channels}};
  for (size_t axis = 0; axis < 2; axis++) {
    TRY(check_range("its window's side", (uint64_t)w->taps[axis], 1, KERN_MAX_KERNEL_SIDE));
    TRY(check_range("its stride", (uint64_t)w->stride[axis], 1, KERN_MAX_STEP));
    TRY(check_range("its dilation", (uint64_t)w->dilation[axis], 1, KERN_MAX_STEP));
    const int64_t side = (int64_t)image->dims[1 + axis], reach = (w->taps[axis] - 1) * w->dilation[axis] + 1;
    TRY(check_range("its window's reach", (uint64_t)reach, 1, KERN_MAX_PADDING));
    if (!w->is_same && reach > side)
      return REFUSE("its window reaches over %lld pixels, but its input is %s", (long long)reach,
                    describe_shape(image).text);
    const int64_t outputs = (w->is_same ? side - 1 : side - reach) / w->stride[axis] + 1;
    const int64_t missing = (outputs - 1) * w->stride[axis] + reach - side;
    w->before[axis] = missing > 0 ? missing / 2 : 0;
    w->after[axis] = missing > 0 ? missing - missing / 2 : 0;
    shape.dims[1 + axis] = (size_t)outputs;
  }
  return set_shape(n->output, shape);
}
