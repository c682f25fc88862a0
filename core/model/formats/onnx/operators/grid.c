/* GridSample. Each point gets the places and the weights of its taps, axis by axis, and then one gather takes
 * them all. */
#include "model/formats/onnx/operators/sliding.h"
#include "model/operators/movement/gather.h"

typedef enum { LINEAR, BILINEAR, NEAREST, CUBIC, BICUBIC } interpolation;
typedef enum { ZEROS, BORDER, REFLECTION } padding_mode;

/* Both are batch x points x taps. */
typedef struct {
  tensor *places, *weights;
} taps;

static tensor *shifted(formula *f, tensor *x, float by) { return plus(f, x, number_of(f, by)); }

/* Keys' kernel, with a = -0.75. */
static tensor *cubic_weights(formula *f, tensor *d) {
  tensor *near = shifted(f, times(f, times(f, shifted(f, multiplied(f, d, 1.25f), -2.25f), d), d), 1);
  tensor *far =
      shifted(f, times(f, shifted(f, times(f, shifted(f, multiplied(f, d, -0.75f), 3.75f), d), -6), d), 3);
  return chosen(f, binary_of(f, KERN_FUNCTION_LESS_EQUAL, d, number_of(f, 1)), near, far);
}

static taps taps_around(formula *f, const node *n, tensor *place) {
  static const float offsets[] = {-1, 0, 1, 2};
  const interpolation mode = (interpolation)choice_of(n, "mode");
  if (mode == NEAREST)
    return (taps){unary_of(f, KERN_FUNCTION_ROUND, place), filled(f, number_of(f, 1), place->shape)};
  const bool is_cubic = mode >= CUBIC;
  /* Far away, a float cannot tell neighbouring places apart. So the weights go by the fraction alone. */
  tensor *whole = unary_of(f, KERN_FUNCTION_FLOOR, place),
         *steps = constant_of(f, place, SHAPE(is_cubic ? 4 : 2), offsets + !is_cubic);
  tensor *places = plus(f, whole, steps);
  tensor *distances = unary_of(f, KERN_FUNCTION_ABSOLUTE, minus(f, steps, minus(f, place, whole)));
  return (taps){places, is_cubic ? cubic_weights(f, distances) : minus(f, number_of(f, 1), distances)};
}

/* The coordinates go from -1 to 1. The places are I32, and lie within the axis whatever those are. */
static taps taps_along(formula *f, const node *n, tensor *coordinates, size_t size) {
  const bool aligns_corners = choice_of(n, "align_corners");
  const float last = (float)size - 1, extent = aligns_corners ? last : (float)size;
  coordinates = clamped(f, coordinates, (float_range){-0x1p64f, 0x1p64f}); /* so that the place is finite */
  taps t = taps_around(
      f, n, shifted(f, multiplied(f, shifted(f, coordinates, 1), extent / 2), aligns_corners ? 0 : -0.5f));
  if (choice_of(n, "padding_mode") == REFLECTION && size > 1) {
    tensor *within = binary_of(f, KERN_FUNCTION_FLOOR_MODULO, t.places, number_of(f, 2 * extent));
    t.places = binary_of(f, KERN_FUNCTION_MINIMUM, within, minus(f, number_of(f, extent + last), within));
  }
  tensor *inside = clamped(f, t.places, (float_range){0, last}), *zero = number_of(f, 0);
  if (choice_of(n, "padding_mode") == ZEROS)
    t.weights = chosen(f, binary_of(f, KERN_FUNCTION_EQUAL, inside, t.places), t.weights, zero);
  inside = chosen(f, binary_of(f, KERN_FUNCTION_EQUAL, inside, inside), inside, zero);
  return (taps){cast_to(f, KERN_TYPE_I32, inside), t.weights};
}

/* Each tap of `a` with each of `b`. */
static tensor *paired(formula *f, kern_function function, tensor *a, tensor *b) {
  const size_t *d = a->shape.dims, count = last_dim(b);
  a = reshaped(f, a, SHAPE(d[0], d[1], d[2], 1));
  return reshaped(f, binary_of(f, function, a, reshaped(f, b, SHAPE(d[0], d[1], 1, count))),
                  SHAPE(d[0], d[1], d[2] * count));
}

static tensor *expand_grid_sample(formula *f, node *n) {
  tensor *x = n->inputs[0], *grid = n->inputs[1];
  const size_t rank = x->shape.rank, space = rank - FIRST_SPACE_AXIS, *d = x->shape.dims;
  NEED(f,
       rank > FIRST_SPACE_AXIS && grid->shape.rank == rank && grid->shape.dims[0] == d[0] &&
           last_dim(grid) == space && !has_no_elements(x),
       "its grid, %s, does not fit its input, %s", describe_shape(&grid->shape).text,
       describe_shape(&x->shape).text);
  const size_t points = elements_between(&grid->shape, 1, rank - 1);
  extents shape = {rank, .dims = {d[0], d[1]}};
  tensor *coordinates = reshaped(f, grid, SHAPE(d[0], points, space));
  taps all = {0};
  for (size_t i = 0; i < space; i++) {
    const size_t size = d[FIRST_SPACE_AXIS + i];
    const taps t = taps_along(f, n, sliced(f, coordinates, 2, space - 1 - i, 1), size);
    shape.dims[FIRST_SPACE_AXIS + i] = grid->shape.dims[1 + i];
    all.places =
        i ? paired(f, KERN_FUNCTION_ADD, times(f, all.places, integer_of(f, (int32_t)size)), t.places)
          : t.places;
    all.weights = i ? paired(f, KERN_FUNCTION_MULTIPLY, all.weights, t.weights) : t.weights;
  }
  tensor *pixels = with_axes_swapped(
      f, reshaped(f, x, SHAPE(d[0], d[1], elements_between(&x->shape, FIRST_SPACE_AXIS, rank))), 1, 2);
  /* Zero times an infinity is NaN, so a tap without weight takes a pixel of zeros, after the others. */
  all.places = chosen(f, binary_of(f, KERN_FUNCTION_EQUAL, all.weights, number_of(f, 0)),
                      integer_of(f, (int32_t)pixels->shape.dims[1]), all.places);
  tensor *y = APPLY(f, WITH_OPTIONS(gather, (&(gather_options){.axis = 1, .batch_axes = 1})), x,
                    padded(f, pixels, 1, 0, 1, NULL), all.places);
  y = times(f, y, reshaped(f, all.weights, SHAPE(d[0], points, y->shape.dims[2], 1)));
  return reshaped(f, with_axes_swapped(f, reduced(f, KERN_FUNCTION_ADD, y, 1u << 2), 1, 3), shape);
}

const operator_row grid_rows[] = {
    {"GridSample", 2, 2, "0",
     "align_corners=0|1 mode=linear|bilinear|nearest|cubic|bicubic padding_mode=zeros|border|reflection",
     expand_grid_sample, TAKES_PINNED(F32_TYPE, 0)},
    {0},
};
