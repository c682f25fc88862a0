/* A plugin that speeds up whole models, on a chip whose vectors kern does not know. Its one kernel is the
 * product of floats and constant weights, which fills most of a float model's time.
 *
 *     cc -O2 -mavx2 -mfma -ffp-contract=fast -shared -fPIC product_plugin.c -o libkern_wide.so
 *     kern check libkern_wide.so
 *     kern bench model model.onnx --layers --plugin-path .
 *
 * The weights are packed in groups of columns: a group's biases, and then its weights for each step of the
 * depth. */
#include <kern/plugin.h>
#include <string.h>

/* Your chip's vectors go here. A tile's sums must fit in its registers. */
enum { LANES = 8, TILE_VECTORS = 2, TILE_COLUMNS = TILE_VECTORS * LANES, TILE_ROWS = 6 };
typedef float vector __attribute__((vector_size(LANES * sizeof(float))));
#define UNROLLED _Pragma("GCC unroll 8")

/* It leaves the other forms to kern's own kernels. The host adds any residual and activation afterwards. */
static bool accepts(const kern_shape *shape) {
  const kern_extended_shape *s = kern_extended(shape);
  return s->weight_type == KERN_TYPE_F32 &&
         !(s->product_flags & (KERN_PRODUCT_WEIGHTS_VARY | KERN_PRODUCT_HAS_EPILOGUE));
}

static size_t group_floats(size_t depth) { return (1 + depth) * TILE_COLUMNS; }

static size_t packed_size(const kern_shape *s) {
  const size_t groups = (s->output_channels + TILE_COLUMNS - 1) / TILE_COLUMNS;
  return groups * group_floats(s->input_channels) * sizeof(float);
}

/* Once for each layer, as the model loads. `packed` is zeroed, which fills up the last group. */
static void pack(const kern_shape *s, const kern_constants *constants, void *packed) {
  const kern_product_weights *layout = kern_weights_of(constants);
  const float *bias = constants->bias, *weights = constants->weights;
  for (size_t column = 0; column < s->output_channels; column++) {
    float *to =
        (float *)packed + column / TILE_COLUMNS * group_floats(s->input_channels) + column % TILE_COLUMNS;
    to[0] = bias[column];
    for (size_t k = 0; k < s->input_channels; k++)
      to[(1 + k) * TILE_COLUMNS] = weights[column * layout->column_stride + k * layout->depth_stride];
  }
}

/* `rows` is a constant, so that the sums stay in registers. */
static inline __attribute__((always_inline)) void multiply_tile(const kern_product_args *a, size_t row,
                                                                size_t column, size_t rows) {
  const vector *w =
      (const vector *)((const float *)a->call.constants + column / TILE_COLUMNS * group_floats(a->depth));
  const float *x = (const float *)a->input + row * a->input_stride;
  vector sums[TILE_ROWS][TILE_VECTORS];
  UNROLLED
    for (size_t r = 0; r < rows; r++)
      UNROLLED
        for (size_t v = 0; v < TILE_VECTORS; v++) sums[r][v] = w[v];
  for (size_t k = 0; k < a->depth; k++) {
    w += TILE_VECTORS;
    UNROLLED
      for (size_t r = 0; r < rows; r++)
        UNROLLED
          for (size_t v = 0; v < TILE_VECTORS; v++) sums[r][v] += x[r * a->input_stride + k] * w[v];
  }
  /* A buffer has no slack, so a last group stores only the columns that exist. */
  const size_t columns = a->column_end - column < TILE_COLUMNS ? a->column_end - column : TILE_COLUMNS;
  UNROLLED
    for (size_t r = 0; r < rows; r++) {
      const vector finished[TILE_VECTORS] = {sums[r][0], sums[r][1]};
      memcpy((float *)a->output + (row + r) * a->output_stride + column, finished, columns * sizeof(float));
    }
}

/* Each thread calls this for its own rows and columns. */
static void multiply(const kern_call *call) {
  const kern_product_args *a = (const kern_product_args *)call;
  for (size_t column = a->column_begin; column < a->column_end; column += TILE_COLUMNS) {
    size_t row = 0;
    for (; row + TILE_ROWS <= a->rows; row += TILE_ROWS) multiply_tile(a, row, column, TILE_ROWS);
    for (; row < a->rows; row++) multiply_tile(a, row, column, 1);
  }
}

static const kern_kernel kernel = {
    .struct_size = sizeof(kern_kernel),
    .name = "product",
    .op = KERN_OPERATOR_PRODUCT,
    .types = KERN_TYPE_BIT(KERN_TYPE_F32),
    .priority = KERN_LEVEL_CUSTOM,
    .flags = KERN_KERNEL_OWN_ORDER, /* so the compiler may fuse its multiply-adds or not */
    .accepts = accepts,
    .packed_size = packed_size,
    .pack = pack,
    .run = multiply,
    .row_step = TILE_ROWS,
    .column_step = TILE_COLUMNS,
};

/* Name all that the compiler may use, so that kern skips the file on other CPUs. */
#ifdef __AVX2__
#  define FEATURES (KERN_FEATURE_AVX2 | KERN_FEATURE_FMA3)
#else
#  define FEATURES 0
#endif
KERN_DECLARE_PLUGIN("wide", KERN_LEVEL_CUSTOM, FEATURES, &kernel);
