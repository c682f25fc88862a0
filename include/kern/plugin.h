/** @file
 * The plugin ABI of kern.
 *
 * A plugin is one file, `libkern_<name>.so`, that links to nothing of kern:
 *
 *     cc -O2 -shared -fPIC mine.c -o libkern_mine.so
 *
 * It defines kernels and names them in one KERN_DECLARE_PLUGIN. The host checks every argument, owns all
 * memory and splits work over threads. A kernel allocates nothing, keeps no state, touches only the bytes
 * that its arguments describe (aligned to their element, no more) and uses at most 56 KiB of stack. Any
 * function here may be called from any thread, and from many at once.
 *
 * Any host loads a plugin of any minor version. So a struct without a `struct_size` never changes. The others
 * grow at the end only, which raises the minor version; an older host ignores what it does not know. */
#ifndef KERN_PLUGIN_H
#define KERN_PLUGIN_H

#include "kern.h"

#ifdef __cplusplus
extern "C" {
#endif

#define KERN_PLUGIN_ABI_MAJOR 1
#define KERN_PLUGIN_ABI_MINOR 4 /**< members and operators say since when they exist */

/** Levels order plugins: asking for an ISA by name leaves out the others of its level and above. Built-in
 * kernels have priorities from their plugin's level to 99 above it, or -1 if only another kernel selects
 * them. */
#define KERN_LEVEL_SCALAR 0
#define KERN_LEVEL_VECTOR 100
#define KERN_LEVEL_SSE2 200
#define KERN_LEVEL_SSSE3 300
#define KERN_LEVEL_SSE41 400
#define KERN_LEVEL_AVX 500
#define KERN_LEVEL_FMA3 600
#define KERN_LEVEL_AVX2 700
#define KERN_LEVEL_AVXVNNI 750
#define KERN_LEVEL_AVX512 800
#define KERN_LEVEL_AVX512VNNI 900
#define KERN_LEVEL_NEON 200
#define KERN_LEVEL_NEONFMA 300
#define KERN_LEVEL_NEONDOT 400
#define KERN_LEVEL_NEONI8MM 500
#define KERN_LEVEL_CUSTOM 10000 /**< above all that kern ships */

/** How an int32_t x becomes y, before the zero point and the clamp. With t = x * multiplier, in 64 bits: */
typedef enum {
  KERN_ROUNDING_FLOAT = 0, /**< (float)x * scale, to nearest, ties to even */
  KERN_ROUNDING_ONCE,      /**< t / 2^shift, ties away from zero */
  KERN_ROUNDING_TWICE      /**< t / 2^min(shift, 31), ties up; then / 2^max(shift - 31, 0), ties away */
} kern_rounding;

/** What is fixed when a kernel is chosen. Fields of other operators are zero; defaults are filled in. */
typedef struct {
  kern_operator op;
  kern_type type;
  size_t input_channels;  /**< convolutions, pools and resize */
  size_t output_channels; /**< convolutions; for the other operators, the number of scales */
  uint32_t shift;         /**< window */

  /** dwconv, conv and pools */
  uint32_t multiplier; /**< dwconv only */
  uint32_t kernel_height, kernel_width;
  uint32_t stride_height, stride_width, dilation_height, dilation_width;
  uint32_t max_pad_height, max_pad_width; /**< no call reaches further past an edge of its input */
  int32_t input_zero_point, weight_zero_point;
  bool finite_weights; /**< dwconv: if so, leaving out a tap on the padding equals multiplying by zero */

  /** F32: the clamp, which a NaN passes through. Infinite if there is none. */
  float min, max;

  /** S8 and U8 */
  kern_rounding rounding;
  bool large_scales; /**< some scale is 0.5 or more: its shift is below 32, and y may exceed 32 bits */
  int32_t output_zero_point, output_min, output_max;
} kern_shape;

/** One channel's scale, in the forms that the roundings use. */
typedef struct {
  float scale;
  int32_t multiplier; /**< 0, or 2^30 and up */
  uint32_t shift;     /**< 14..62 */
} kern_scale;

/** An operator's constants. Arrays that the operator has are never NULL. */
typedef struct {
  /** dwconv: [kernel_height][kernel_width][output_channels]. pointwise: [output_channels][input_channels].
   * conv: [output_channels][kernel_height][kernel_width][input_channels]. */
  const void *weights;
  const void *bias;         /**< float or int32_t per output channel */
  const kern_scale *scales; /**< per output channel */
} kern_constants;

/* In all arguments: counts are at least 1, strides are in elements, and nothing overlaps the output unless
 * stated. `constants` is what the kernel's `pack` wrote, or a kern_constants if it has no `pack`. */

typedef struct {
  size_t rows, length, hop;
  const int16_t *input; /**< may equal `output`, if hop == length */
  const int16_t *window;
  int16_t *output;
  uint32_t shift;
} kern_window_args;

typedef struct {
  const kern_shape *shape;
  const void *constants;
  size_t n; /**< a multiple of shape->output_channels */
  const int32_t *input;
  void *output;
} kern_requantize_args;

/** A rectangle of one image. Output (y, x) reads input (y * stride + ky * dilation - pad_top, and likewise in
 * x). Whatever falls outside the input reads as zero, or as the input zero point. */
typedef struct {
  const kern_shape *shape;
  const void *constants;
  const void *input;
  size_t input_height, input_width; /**< either is 0 if the rectangle lies wholly in the padding */
  size_t input_row_stride, input_pixel_stride;
  size_t pad_top, pad_left;
  void *output;
  size_t output_height, output_width;
  size_t output_row_stride, output_pixel_stride;
} kern_dwconv_args;

#define KERN_POINTWISE_CHANNEL_STEP 64

typedef struct {
  const kern_shape *shape;
  const void *constants;
  size_t pixels;
  /** The output channels to compute: from a multiple of KERN_POINTWISE_CHANNEL_STEP, to another or to the
   * last channel. The pointers below are to channel 0. */
  size_t channel_begin, channel_end;
  const float *input;
  const float *residual; /**< NULL, or added to the bias before any product. May equal `output` */
  float *output;
  size_t input_pixel_stride, residual_pixel_stride, output_pixel_stride;
} kern_pointwise_args;

/** Since 1.2. A conv kernel may use 44 KiB of stack. Its f32 sum starts from the bias, and adds the taps in
 * the order of the weights. For S8 and U8 it just requantizes, and the host does the rest. */
typedef struct {
  size_t struct_size;
  kern_dwconv_args image; /**< the shape, the constants and the rectangle; pointers are to channel 0 */
  size_t channel_begin, channel_end; /**< as for pointwise */
  /** F32 only. NULL, or added after the last tap. May equal the output, with the same strides. */
  const float *residual;
  size_t residual_row_stride, residual_pixel_stride;
  kern_activation activation; /**< F32 only. It comes last, and takes the place of the clamp */
  const float *slopes;
  size_t residual_channels; /**< the residual's own. To the outputs past them, zero is added */
} kern_conv_args;

#define KERN_ELEMENTWISE_SCALES 3

/** Since 1.2. Each output depends on the element of `a`, and perhaps of `b`, at its place. Unless stated, all
 * three have the shape's type. A quantized a stands for a - input_zero_point, and b for b -
 * weight_zero_point; y gets the output's zero point and clamp. rescale(x, i) applies scale i in the shape's
 * rounding.
 *
 *                 F32, with no fused multiply-add   S8 and U8
 *     ADD         clamp(a + b)                      FLOAT: y = a * scale 0 + b * scale 1, to nearest even
 *                                                   others: y = rescale(term(a, 0) + term(b, 1), 2)
 *     SUBTRACT    clamp(a - b)                      the same, with a minus
 *     MULTIPLY    clamp(a * b)                      y = rescale(a * b, 0)
 *     PRELU       a < 0 ? a * b : a                 y = a < 0 ? rescale(a * b, 1) : rescale(a, 0)
 *
 * There term(x, i) is rescale(x << 20, i), and those two scales are at most 0.5. For F32 only:
 *
 *     HARD_SWISH      a * clamp(a * (1.0f / 6) + 0.5, 0, 1)
 *     LOGISTIC, TANH  within 2^-21 absolutely, and 2^-16 relatively
 *     SWISH           a * LOGISTIC(a)
 *     SOFTMAX         of each row, by the steps in docs/arithmetic.md. A row of b starts with its maximum
 *
 * Since 1.3, a SOFTMAX whose shape's rounding is ONCE may take other steps, with exponentials within 2^-20
 * relatively or 2^-110 absolutely. For S8 and U8 only:
 *
 *     LOOKUP          b is one table of 256 bytes, and the output is b[(uint8_t)a]
 *     QUANTIZE        a is F32; y = a / scale 0, ties away from zero; NaN gives 0
 *     DEQUANTIZE      the output is F32: a * scale 0
 *
 * The constants have KERN_ELEMENTWISE_SCALES scales, whether or not they are used. */
typedef struct {
  size_t struct_size;
  const kern_shape *shape;
  const void *constants;
  size_t rows, length;
  const void *a, *b;
  void *output;                             /**< may equal an input of its type, with the same stride */
  size_t a_stride, b_stride, output_stride; /**< from row to row; an input's may be 0 */
} kern_elementwise_args;

#define KERN_MAX_POOL_AREA (1 << 23)

/** Since 1.2. The shape has the channels as its input_channels, and a window without dilation. Each window
 * has from 1 to KERN_MAX_POOL_AREA pixels inside the input. Only those count, row by row and left to right.
 * The clamp comes last.
 *
 *     MAX_POOL      the largest, ignoring NaN; -infinity if there is nothing else
 *     AVERAGE_POOL  their sum over their number. S8 and U8 ignore the zero points, and round ties away
 *     MEAN          S8 and U8 only: y = rescale(sum(a), 0), as for the elementwise operators
 *
 * The constants have that one scale, whose multiplier may be below 2^30. */
typedef struct {
  size_t struct_size;
  kern_dwconv_args image;
} kern_pool_args;

/** A place between two pixels: first + (second - first) * fraction. */
typedef struct {
  uint32_t first, second;
  float fraction; /**< 0 to 1 */
} kern_blend;

/** Since 1.2. One row of a bilinear RESIZE, of dense pixels with the shape's input_channels. It blends along
 * each of two input rows and then between them, in floats with no fused multiply-add. S8 and U8 round that to
 * nearest even.
 *
 * Since 1.4, an output that is not finite should be computed again, with first * (1 - fraction) + second *
 * fraction for each blend, less any term whose weight is 0. Infinities then stay infinities. */
typedef struct {
  size_t struct_size;
  const kern_shape *shape;
  const void *first_row, *second_row;
  float fraction;
  const kern_blend *columns; /**< one for each output pixel */
  size_t pixels;
  void *output;
} kern_resize_args;

/* ---- Since 1.3. UNARY and all later operators share one entry, whose structs can grow. ---- */

/** The members of the UNARY and BINARY families. REDUCE takes some of the latter. Later releases add more, so
 * a kernel must accept only those that it knows.
 *
 * Floats are rounded once unless a bound is given, and integers wrap. A result has the type of the input
 * unless stated. The host prefers an operator of the function's name, such as KERN_OPERATOR_TANH, for the
 * types that it has; but KERN_OPERATOR_QUANTIZE only where ties are to go away from zero. A cast to F64 or
 * S16 never reaches a plugin. */
typedef enum {
  KERN_FUNCTION_ADD = 1,
  KERN_FUNCTION_SUBTRACT,
  KERN_FUNCTION_MULTIPLY,
  KERN_FUNCTION_DIVIDE,       /**< integers round toward 0. Here and in the next two, their b is never 0 */
  KERN_FUNCTION_FLOOR_DIVIDE, /**< floats divide in double */
  KERN_FUNCTION_FLOOR_MODULO, /**< the remainder that has the sign of b */
  KERN_FUNCTION_MINIMUM, /**< NaN if either is; either zero may stand for the other. On BOOL it is "and" */
  KERN_FUNCTION_MAXIMUM, /**< likewise, and "or" */
  KERN_FUNCTION_PRELU,
  KERN_FUNCTION_EQUAL, /**< these six give BOOL */
  KERN_FUNCTION_NOT_EQUAL,
  KERN_FUNCTION_LESS,
  KERN_FUNCTION_LESS_EQUAL,
  KERN_FUNCTION_GREATER,
  KERN_FUNCTION_GREATER_EQUAL,
  KERN_FUNCTION_SQUARED_DIFFERENCE, /**< the difference is rounded too */
  KERN_FUNCTION_POWER,      /**< as C's pow, within 2^-23 relatively or FLT_MIN. An integer b is at least 0 */
  KERN_FUNCTION_REMAINDER,  /**< the one that has the sign of a. An integer b is never 0 */
  KERN_FUNCTION_HYPOTENUSE, /**< of finite floats, within 2^-21 relatively */
  /** Since 1.4. Each is that function of a, with its bound, times b. */
  KERN_FUNCTION_GATED_SWISH,
  KERN_FUNCTION_GATED_GELU,
  KERN_FUNCTION_GATED_TANH_GELU,
  KERN_FUNCTION_BITWISE_AND, /**< these five are since 1.4. Three are of all integers, ignoring scales */
  KERN_FUNCTION_BITWISE_OR,
  KERN_FUNCTION_BITWISE_XOR,
  KERN_FUNCTION_SHIFT_LEFT,  /**< of I32 or I64, by b bits. It gives 0 unless b is from 0 to 31 */
  KERN_FUNCTION_SHIFT_RIGHT, /**< likewise. The sign stays */

  /** To any type, ignoring scales. A float first becomes an int64_t for I64, or else an int32_t: toward 0,
   * saturating, and 0 for NaN. BOOL is whether the value is not 0. F16 is cast only to F32. */
  KERN_FUNCTION_CAST = 64,
  KERN_FUNCTION_NOT,
  KERN_FUNCTION_NEGATE,
  KERN_FUNCTION_ABSOLUTE,
  KERN_FUNCTION_HARD_SWISH, /**< these four are as for kern_elementwise_args */
  KERN_FUNCTION_LOGISTIC,
  KERN_FUNCTION_SWISH,
  KERN_FUNCTION_TANH,
  KERN_FUNCTION_EXPONENTIAL, /**< within 2^-20 relatively, or else FLT_MIN absolutely */
  KERN_FUNCTION_LOGARITHM,   /**< the natural one, within 2^-21 relatively */
  KERN_FUNCTION_SQUARE_ROOT,
  KERN_FUNCTION_INVERSE_SQUARE_ROOT, /**< within 2^-22 relatively */
  KERN_FUNCTION_SINE,                /**< these two are within 2^-21 + |a| * 2^-50 */
  KERN_FUNCTION_COSINE,
  KERN_FUNCTION_GELU,      /**< a * (1 + erf(a / sqrt(2))) / 2, within 2^-19, absolutely or else relatively */
  KERN_FUNCTION_TANH_GELU, /**< likewise, with tanh(sqrt(2 / pi) * (a + 0.044715 * a^3)) for the erf */
  KERN_FUNCTION_ELU,       /**< a < 0 ? e^a - 1 : a, within 2^-19 relatively */
  KERN_FUNCTION_FLOOR,
  KERN_FUNCTION_CEILING,
  KERN_FUNCTION_ROUND,          /**< ties go to the even one */
  KERN_FUNCTION_ERROR_FUNCTION, /**< erf, within 2^-19 relatively */
  KERN_FUNCTION_TANGENT,        /**< these nine are within 2^-22 relatively */
  KERN_FUNCTION_ARC_SINE,
  KERN_FUNCTION_ARC_COSINE,
  KERN_FUNCTION_ARC_TANGENT,
  KERN_FUNCTION_SINH,
  KERN_FUNCTION_COSH,
  KERN_FUNCTION_INVERSE_SINH,
  KERN_FUNCTION_INVERSE_COSH,
  KERN_FUNCTION_INVERSE_TANH,

  /** Since 1.4. */
  KERN_FUNCTION_SOFTPLUS,     /**< ln(1 + e^a), within 2^-19 relatively, or else FLT_MIN absolutely */
  KERN_FUNCTION_NEAREST_HALF, /**< the nearest float16, as F32 or F16. Ties go to the even one */
  /** To S8 or U8: a / the shape's scale, with ties to even, and 0 for NaN. That gets the output's zero point
   * and clamp. */
  KERN_FUNCTION_QUANTIZE,
  /** From S8 or U8 to either. With d as a less its zero point, it is d * slopes[d < 0] / 2^slope_bits, with
   * ties up. That gets the output's zero point, and saturates. */
  KERN_FUNCTION_TWO_SLOPES
} kern_function;

/** Since 1.4. How a kernel with KERN_KERNEL_OWN_ORDER may round a sum of products of floats. With x a row of
 * inputs and w a column of weights, each of like sizes, and |x| an L2 norm, the error may be: */
typedef enum {
  KERN_PRECISION_EXACT = 0, /**< such a kernel is not offered the shape */
  KERN_PRECISION_FLOAT,     /**< that of adding floats in any order */
  /** That, and 2^-13 * |x| * |w| + 2^-9 * |x[k] * w[k]|. The weights are constant, dense and of both signs,
   * and the largest is from 2^-24 to 2^24. A row with an infinity may give NaN. */
  KERN_PRECISION_16_BITS,
  KERN_PRECISION_8_BITS /**< likewise, with 2^-6 * max(abs(x)) * |w|. Only for weights in blocks */
} kern_precision;

/** Since 1.4. What is known of a PRODUCT. A kernel must look at the first three. */
typedef enum {
  /** The weights come with each call, and `pack` is not called. The shape's depth is the most that a call
   * has, and its columns are 0. */
  KERN_PRODUCT_WEIGHTS_VARY = 1,
  /** Its outputs are F32, and get a residual, an activation or a clamp, as those of a CONV do. If a kernel
   * that ranks higher accepts only the shape without these, the host takes that, and applies them itself. */
  KERN_PRODUCT_HAS_EPILOGUE = 2,
  KERN_PRODUCT_ZERO_POINTS_DIFFER = 4, /**< otherwise the first serves all the weights */
  KERN_PRODUCT_ZERO_POINTS_HAVE_FRACTIONS =
      8,                             /**< only of U8 or U4. Otherwise they are values of that type */
  KERN_PRODUCT_WEIGHTS_FIT_F16 = 16, /**< every F32 weight is exact in that type */
  KERN_PRODUCT_WEIGHTS_FIT_BF16 = 32 /**< likewise, in bfloat16 */
} kern_product_flag;

/** A shape that can grow. For these operators, every kern_shape that a kernel is given is the `base` of
 * one. */
typedef struct {
  kern_shape base; /**< `type` is the input's */
  size_t struct_size;
  kern_function function; /**< of a family */
  kern_type output_type;
  size_t typical_height, typical_width; /**< WINOGRAD: of the output, for `declines` */
  size_t weight_magnitude;  /**< there, in S8 and U8: any channel's largest sum(|weight - zero point|) */
  size_t length;            /**< FFT: of the transform, a power of two */
  size_t is_complex;        /**< FFT: 1 if its input is */
  size_t has_7_bit_weights; /**< DYNAMIC_CONV: 1 if they are all from -64 to 64 */
  double scale;             /**< since 1.4; of KERN_FUNCTION_QUANTIZE. It is a float's value */

  /** Since 1.4, and of a PRODUCT. */
  kern_type weight_type;
  kern_activation activation;
  kern_precision precision; /**< WINOGRAD has it too */
  uint32_t product_flags;   /**< of kern_product_flag */
  size_t block_size;        /**< the weights of a column that share a scale: a multiple of 8, or else all */
  size_t typical_rows;      /**< of all the calls for one result together; 0 if unknown */
  /** Of the patches of a window: from how many places the host would copy a row together. WINOGRAD has it
   * too.
   */
  size_t copied_runs;
  /** With 8-bit inputs, and weights that do not vary. From the start of a column, each four weights are a
   * quad, and so are any that are left. At least this many quads are small: less their zero point, neither
   * the positive weights nor the negative ones add up to a size above KERN_SMALL_QUAD_SUM. Their products
   * with bytes then fit 16 bits. */
  size_t small_quads;

  /** Since 1.4, and of KERN_FUNCTION_TWO_SLOPES. The slopes fit an int16_t, and have 8 to 15 bits of
   * fraction. */
  int32_t slopes[2], slope_bits;
} kern_extended_shape;
#define KERN_SMALL_QUAD_SUM 127

static inline const kern_extended_shape *kern_extended(const kern_shape *shape) {
  return (const kern_extended_shape *)shape;
}

/** What `run` is given. It is the first member of the operator's arguments. */
typedef struct {
  size_t struct_size; /**< of those arguments */
  const kern_extended_shape *shape;
  const void *constants;
  /** As many bytes as `scratch_size` asked for, aligned to 64, for this call alone. They hold anything. */
  void *scratch;
} kern_call;

/** UNARY and BINARY: each output is the function of the elements of `a`, and of `b`, at its place. BINARY
 * then clamps a number to the shape's min and max, which for integers are whole or infinite. */
typedef struct {
  kern_call call;
  size_t rows, length;
  const void *a, *b;
  void *output;
  size_t a_stride, b_stride, output_stride; /**< from row to row; an input's may be 0 */
  size_t a_step, b_step; /**< BINARY: from element to element. 1, or 0 if one element serves the whole row */
} kern_map_args;

/** REDUCE, with ADD, MULTIPLY, MINIMUM or MAXIMUM. Output i of a row combines `count` elements of the input's
 * row, which start at i and lie `input_stride` apart.
 *
 * A sum of floats is within 2^-19 of the sum of their magnitudes, and a product within count * 2^-23
 * relatively, unless a part of it leaves the range of floats. The order is the kernel's own. It may depend on
 * `count` and `input_stride`, but on nothing else, so that threads change no result.
 *
 * S8 and U8 have no MULTIPLY, and their extremes ignore the zero points. Their ADD is MEAN's formula, with
 * its limit on `count` and its one scale.
 *
 * ARG_REDUCE, with MINIMUM or MAXIMUM, takes these arguments too. Its output, I32 or I64, says which of the
 * `count` elements is the first such extreme. A NaN is one only if it is the first element. */
typedef struct {
  kern_call call;
  size_t rows, count, length;
  const void *input;
  void *output;
  size_t input_row_stride, input_stride, output_row_stride; /**< input_stride is at least `length` */
} kern_reduce_args;

#define KERN_WINOGRAD_STEP 4

/** WINOGRAD: a CONV of finite weights at stride 1, by a method that multiplies less. The kernel is 3x3
 * without dilation; or it is a row or a column of at least 3 taps, with any dilation. The host uses it where
 * it is allowed to, and only if the kernel ranks above the one that CONV would get.
 *
 * S8 and U8 give the bits of CONV. For inputs of like size, an F32 sum is within 1e-5 of the largest. Along
 * each axis with several taps, its rectangle starts a multiple of KERN_WINOGRAD_STEP dilations into the
 * image, and ends at one or with the image. So a kernel whose tiles divide that step gives the same results
 * however the image is shared out.
 *
 * Since 1.4, KERN_PRECISION_16_BITS says that the layer would otherwise get a PRODUCT of that precision. That
 * is for `declines`.
 *
 * A kernel with KERN_KERNEL_ANY_WINDOW is offered every window that has 3 taps or more along an axis whose
 * stride is 1. The other axis may have any taps and stride.
 *
 * Also since 1.4, an F32 sum that is not finite should be computed again directly, so that a NaN or an
 * infinity reaches only the outputs whose windows hold it. */
typedef struct {
  kern_call call;
  const kern_conv_args *conv;
  size_t images; /**< each starts where the rows of the one before end, in all three tensors */
} kern_winograd_args;

/** MATMUL, in F32, and since 1.4 also in F64, I32 and I64: output[i][j] starts from 0, and adds a[i][k] *
 * b[k][j] for each k in order. Of an input's two strides, at least one is 1. A new plugin should offer
 * PRODUCT instead. */
typedef struct {
  kern_call call;
  size_t rows, depth, columns;
  const void *a, *b;
  void *output;
  size_t a_row_stride, a_depth_stride, b_depth_stride, b_column_stride, output_stride;
} kern_matmul_args;

/** TRANSPOSE: in each plane, output[j][i] = input[i][j], for `rows` values of i and `columns` of j. It has no
 * type. Its elements are 1, 2, 4 or 8 bytes with any alignment, and its steps are in bytes. */
typedef struct {
  kern_call call;
  size_t element_bytes, planes, rows, columns;
  const void *input;
  void *output;
  size_t input_step, output_step, input_plane_step, output_plane_step;
} kern_transpose_args;

/** What the signed bytes of a row stand for: (byte - zero_point) * scale. */
typedef struct {
  float scale;
  int32_t zero_point;
} kern_row_scale;

/** DYNAMIC_QUANTIZE: each dense row of F32 becomes S8, with a scale of its own. With `low` and `high` the
 * extremes of the row and 0, and each rounding to nearest even:
 *
 *     scale = max((high - low) / 255, FLT_MIN), or high / 255 - low / 255 if that difference overflows
 *     zero_point = -128 - round(low / scale)
 *     y = round(x / scale) + zero_point
 *
 * y is clamped to a byte. A row with a NaN or an infinity gets the scale NaN, and 0 for all else. */
typedef struct {
  kern_call call;
  size_t rows, length;
  const float *input;
  int8_t *output;
  kern_row_scale *scales;
} kern_dynamic_quantize_args;

/** DYNAMIC_CONV: a CONV from such bytes to F32, with S8 weights whose zero point is 0. With `sum` the 32-bit
 * sum of (input - zero_point) * weight, in which the padding adds nothing, and with no fused multiply-add:
 *
 *     y = (float)sum * (scale * the channel's scale) + bias
 *
 * The residual, the activation and the clamp are those of an F32 CONV. The bias is of floats. */
typedef struct {
  kern_call call;
  const kern_conv_args *conv;
  const kern_row_scale *scales;
  /** 0 if one scale serves the rectangle. 1 if each pixel has its own, which only a rectangle of one row has,
   * under a 1x1 kernel at stride 1 without padding. */
  size_t scale_step;
} kern_dynamic_conv_args;

/** RUNNING_SUM, of F32, F64, I32 or I64. Both tensors are dense, and `rows` x `count` x `length`. Each output
 * adds up the inputs along the middle axis, from 0 and in order, up to its own place. */
typedef struct {
  kern_call call;
  size_t rows, count, length;
  const void *input;
  void *output;
  bool is_reversed;  /**< the order starts at the end */
  bool is_exclusive; /**< an output's own input is left out */
} kern_running_sum_args;

/** FFT, in F32: the Fourier transform of each dense row. With n the shape's length, output k is the sum of
 * input j times roots[j * k % n]. A complex value is two floats, the real part first. A real row gives only
 * the outputs up to n / 2.
 *
 * A part's error is within 2^-21 * log2(2 * n) of the root of the sum of the row's squares. It must not
 * depend on the other rows. */
typedef struct {
  kern_call call;
  size_t rows;
  const float *input;
  float *output;
  const float *roots; /**< n complex values: e^(-2 pi i k / n) */
} kern_fft_args;

/** INTEGER_LSTM: one time step of a row of cells, from the sums of their gates on. The shape's type is S8,
 * and it has the output's zero point and clamp. docs/arithmetic.md gives the steps, which are those of
 * LiteRT. */
typedef struct {
  kern_call call;
  size_t cells;
  /** Whole numbers below 2^31: those of all input gates, forget gates and output gates, and then of all
   * candidates. The first come from the input, and the second from the last output. */
  const float *sums[2];
  const kern_scale *scales;   /**< four for each of `sums`, and one for the output. Their rounding is TWICE */
  uint32_t cell_bits;         /**< 0..6: a cell's value is in units of 2^(cell_bits - 15) */
  int32_t cell_min, cell_max; /**< the clamp, within 16 bits */
  const int32_t *old_cells;   /**< within 16 bits */
  int32_t *new_cells;
  int8_t *output;
} kern_integer_lstm_args;

#define KERN_MAX_STANDARDIZED_ROW 8192

/** STANDARDIZE, in F32: a layer normalization of each dense row. With d an input less the row's mean:
 *
 *     y = d / sqrt(mean(d * d) + epsilon) * scale + shift
 *
 * The means are within 2^-17 of the mean of their terms' magnitudes. A row must not depend on the others.
 *
 * RMS_NORM, since 1.4, takes these arguments too. Its d is the input itself. */
typedef struct {
  kern_call call;
  size_t rows, length; /**< the length is at most KERN_MAX_STANDARDIZED_ROW */
  const float *input;
  const float *scales, *shifts; /**< one for each column */
  float *output;
  float epsilon;
} kern_standardize_args;

/** LSTM_GATES and GRU_GATES, in F32: one time step of dense rows of cells, from the sums of their gates on. A
 * row of sums has those of all its cells' first gates, then those of their second ones, and so on.
 *
 *     LSTM_GATES   sums: input, forget, output, candidate
 *                  new_cells = clamp(LOGISTIC(forget) * state + LOGISTIC(input) * TANH(candidate))
 *                  output = LOGISTIC(output) * TANH(new_cells)
 *     GRU_GATES    sums: update, reset, candidate. recurrent_sums: the same, written here with a prime
 *                  fresh = TANH(candidate + LOGISTIC(reset + reset') * candidate')
 *                  output = fresh + LOGISTIC(update + update') * (state - fresh) */
typedef struct {
  kern_call call;
  size_t rows, cells;
  const float *sums;
  const float *state;          /**< an LSTM's cells, or a GRU's last output */
  const float *recurrent_sums; /**< GRU_GATES only */
  float *output;
  float *new_cells; /**< LSTM_GATES only */
} kern_gates_args;

/* ---- Since 1.4: the product of matrices ---- */

/** For PRODUCT, every kern_constants is the `base` of one of these. Its bias is NULL only if the weights
 * vary, and it has scales only for 8-bit outputs. */
typedef struct {
  kern_constants base;
  size_t struct_size;
  /** Weight k of column j is element j * column_stride + k * depth_stride. One of the two is 1. For integers
   * that is the second if they are constant, and the first if they vary. A column of U4 starts at a whole
   * byte. */
  size_t column_stride, depth_stride;
  /** Of integer weights that do not give 8-bit outputs: [columns][blocks]. A last block may be short. */
  const float *scales;
  const float *zero_points; /**< likewise. Weights that vary have only one, and no scales */
} kern_product_weights;

static inline const kern_product_weights *kern_weights_of(const void *constants) {
  return (const kern_product_weights *)constants;
}

/** PRODUCT multiplies rows by a matrix of weights. It serves a model's fully connected and 1x1 layers, its
 * products of two tensors and its recurrent cells, and also the patches of some other dense layers. The
 * shape's `base` is that of a 1x1 CONV, with the depth as its input channels and the columns as its output
 * channels.
 *
 *     input     weights        output
 *     F32       F32            F32     the sum starts from the bias, or 0, and adds x[k] * w[k] in order
 *     F32       S8, U8 or U4   F32     the same, where w[k] is (weight - zero point) * scale, as a float
 *     S8        S8 or U8       F32     DYNAMIC_CONV's formula, with each weight less its column's zero point
 *     S8 or U8  the same       the same    CONV's, with the zero points of the shape
 *     S8 or U8  S8 or U8       I32     sum((x - zero point) * (weight - zero point)), which wraps
 *
 * The weights of the first form may vary, and those of the last always do. Only the second has several
 * blocks. An output must not depend on the other rows and columns of its call.
 *
 * It takes over from the CONV, DYNAMIC_CONV or MATMUL kernel that would be chosen, unless that one ranks
 * higher, is preferred, is named by the tuning file, or was built for an ABI before 1.4. */
typedef struct {
  kern_call call;
  size_t rows, depth;
  /** From a multiple of the kernel's column_step, to another or to the last column. The pointers below are to
   * column 0. */
  size_t column_begin, column_end;
  const void *input;
  void *output;
  size_t input_stride, output_stride;
  const kern_row_scale *scales; /**< of the rows of the third and the last form, in the input's type */
  size_t scale_step;            /**< 1, or 0 if one serves all rows */
  const float *residual;        /**< this and the rest are for an epilogue, as in kern_conv_args */
  size_t residual_stride, residual_columns;
  const float *slopes;
} kern_product_args;

/* ---- Since 1.4: transformers ---- */

/** ROTARY, in F32: the rotary position embedding of each row. Its first `rotated` elements form pairs (a, b),
 * which are neighbours if it is interleaved, and else `rotated` / 2 apart. The others are copied.
 *
 *     y[a] = x[a] * cosines[a] - x[b] * sines[a]
 *     y[b] = x[b] * cosines[b] + x[a] * sines[b]
 *
 * Each product is rounded. */
typedef struct {
  kern_call call;
  size_t rows, length, rotated;
  const float *input, *cosines, *sines;
  float *output;
  size_t input_stride, cosine_stride, sine_stride, output_stride; /**< all but the last may be 0 */
  bool is_interleaved;
} kern_rotary_args;

#define KERN_MAX_QUERIES 256 /**< in one call of ATTENTION */
#define KERN_MAX_SCORE_TERMS 3

/** Something that each query of an ATTENTION has, in elements side by side. An input's strides may be 0. */
typedef struct {
  void *first;
  size_t head_stride, row_stride;
} kern_by_query;

/** A bias or a mask, with an element for each key. */
typedef struct {
  kern_by_query values;
  kern_type type; /**< F32 is added to the score. BOOL hides the keys at which it equals `hidden_at` */
  bool hidden_at;
  bool replaces; /**< `fill` then takes the place of a hidden key's score, and is not added to it */
  float fill;
} kern_score_term;

/** ATTENTION, in F32, of the heads that share one list of keys and values. The shape's input_channels are the
 * depth of a query and of a key, and its output_channels that of a value. For each query, and each key j of
 * its span:
 *
 *     score[j] = scale * dot(query, key j)
 *     score[j] = cap * tanh(score[j] / cap), unless cap is 0
 *     each term is applied to score[j], in their order
 *     output = the sum of e^score[j] * value j, over the sum of e^score[j] and e^sink
 *
 * The sums are in any order, and the exponentials within 2^-18 relatively, or else e^-60 times the largest.
 * If a score is NaN or +infinity, or if there is none above -infinity, the output is NaN. A value that is not
 * finite may reach any query of the call.
 *
 * A kernel with KERN_KERNEL_OWN_ORDER needs KERN_PRECISION_16_BITS. A score's error may then be 2^-8 more,
 * and an output's 2^-11 times the largest magnitude among the values. The shape's typical_rows are the
 * queries of a call. */
typedef struct {
  kern_call call;
  size_t heads, rows; /**< their product is at most KERN_MAX_QUERIES */
  size_t key_count;
  const float *keys, *values;
  size_t key_stride, value_stride;
  kern_by_query queries, output;
  /** Two uint32_t: the first key of a query's span, and the end, which is at least that and at most
   * key_count. With a `first` of NULL, all keys count. */
  kern_by_query spans;
  /** Unless its `first` is NULL, this gets the scores within each span. Those of other keys get anything. */
  kern_by_query scores;
  const kern_score_term *terms;
  size_t term_count;
  const float *sinks; /**< one for each head; or NULL, for -infinity */
  float scale, cap;
  bool zeroes_empty; /**< a query with no score above -infinity gets zeros, and not NaN */
  bool zeroes_nan;   /**< so does one with a score that is NaN or +infinity */
} kern_attention_args;

/** WEIGHTED_GATHER, since 1.4 and in F32: interpolation at places that a table lists. Input and output are
 * dense groups of pixels, and a pixel is `length` floats. Each element of output pixel i has a term for each
 * tap t, in order:
 *
 *     weights[t * tap_stride + i] * that element of the group's input pixel places[t * tap_stride + i]
 *
 * A term is 0 if its weight is, whatever the input holds. The shape's function, ADD or MAXIMUM, combines the
 * terms. There is no fused multiply-add. */
typedef struct {
  kern_call call;
  size_t groups, pixels, length, taps; /**< there is at least one tap */
  const float *input;
  const int32_t *places; /**< each is within the group */
  const float *weights;
  float *output;
  size_t input_group_stride, output_group_stride, tap_stride;
} kern_weighted_gather_args;

/* ---- Kernels and plugins ---- */

/** What has been measured of a CPU. One that kern does not know has none of these, which is never far off. */
typedef enum {
  /** L3 serves a loop that goes down an image almost as fast as L2 does. Elsewhere such a loop can take twice
   * as long as one that reads in order. */
  KERN_TRAIT_FAST_L3 = 1,
  /** Prefetching from L3 gains an eighth at best, and at worst nearly doubles the time. */
  KERN_TRAIT_SLOW_PREFETCH = 2,
  KERN_TRAIT_SPLITS_512_BITS = 4, /**< it computes such a vector in two halves */
  KERN_TRAIT_IN_ORDER = 8,        /**< it does not reorder instructions */
  /** Since 1.4. It shuffles 512-bit vectors without holding up its multiplies. */
  KERN_TRAIT_SPARE_SHUFFLES = 16
} kern_trait;

typedef enum { KERN_VENDOR_OTHER = 0, KERN_VENDOR_INTEL, KERN_VENDOR_AMD } kern_vendor;

/** What a kernel may size its loops by, and a rule may choose by. Since 1.2. Where the system does not tell,
 * the host gives typical figures, so only `l3_bytes` can be 0. */
typedef struct {
  size_t struct_size;
  size_t l1d_bytes, l1d_ways, l2_bytes, l2_ways, l3_bytes;
  kern_vendor vendor;
  uint32_t family; /**< on x86, as /proc/cpuinfo shows it; elsewhere 0 */
  size_t traits;   /**< since 1.3; of kern_trait */
} kern_machine;

/** The kernel that is to compute a call, and why, as a constant sentence. */
typedef struct {
  const struct kern_kernel *kernel;
  const char *reason;
} kern_path;

typedef struct kern_kernel {
  size_t struct_size;
  const char *name; /**< 1..63 of a-z, A-Z, 0-9, '_' and '-', unique in the plugin */
  kern_operator op; /**< a host leaves out the kernels of operators that it does not know */
  uint32_t types;   /**< the KERN_TYPE_BITs it takes; ignored for rmax, window, pointwise and transpose */
  int32_t priority; /**< the highest that accepts a shape wins; among equals, the first found */
  uint32_t flags;   /**< of kern_kernel_flag */

  /** Whether it can compute the shape, however slowly. NULL: every shape of its operator and types. */
  bool (*accepts)(const kern_shape *shape);

  /** Both or neither. Called once, when an operator is made, for a shape that was accepted. `packed` is
   * zeroed and aligned to 64 bytes; `constants` is gone after the call. */
  size_t (*packed_size)(const kern_shape *shape);
  void (*pack)(const kern_shape *shape, const kern_constants *constants, void *packed);

  /** Set the one that `op` names. */
  float (*rmax)(size_t n, const float *x);
  void (*window)(const kern_window_args *args);
  void (*requantize)(const kern_requantize_args *args);
  void (*dwconv)(const kern_dwconv_args *args);
  void (*pointwise)(const kern_pointwise_args *args); /**< since 1.1 */

  /** Since 1.2, and optional. For a shape that it accepts but should not be the default for, a constant
   * sentence that says why; otherwise NULL. A user may still force the kernel, or tune to it. */
  const char *(*declines)(const kern_shape *shape, const kern_machine *machine);
  /** Since 1.2, and optional. Names the kernel for one call: this one, or another in the plugin's list that
   * reads the same packed constants and gives the same results. The host then calls that one's `dwconv`,
   * perhaps on parts of the rectangle. `cold` says that the image is probably not in the caches. It must not
   * read the tensors. A host before 1.2 calls this kernel's own `dwconv`, which since 1.3 may be NULL. */
  kern_path (*select_dwconv)(const kern_dwconv_args *args, const kern_machine *machine, bool cold);

  /** Since 1.2: the functions of the later operators. */
  void (*conv)(const kern_conv_args *args);
  void (*elementwise)(const kern_elementwise_args *args); /**< ADD to DEQUANTIZE */
  void (*pool)(const kern_pool_args *args);               /**< MAX_POOL to MEAN */
  void (*resize)(const kern_resize_args *args);

  /** Since 1.2, and optional, beside `rmax`. Without it, the host calls that for each row. */
  void (*rmax_rows)(size_t rows, size_t n, const float *x, size_t stride, float *max);

  /** Since 1.3, and optional, beside `conv`. For reports: names the kernel in the plugin's list whose loops
   * `conv` would use for this call. It must not read the tensors. */
  kern_path (*conv_path)(const kern_conv_args *args, const kern_machine *machine);
  /** Since 1.3: the function of UNARY and of all later operators. */
  void (*run)(const kern_call *call);
  /** Since 1.3, and optional, beside `run`. The bytes of scratch that any one call on this shape needs. */
  size_t (*scratch_size)(const kern_shape *shape);

  /** Since 1.4, and optional, for a PRODUCT. Threads share out the rows in multiples of the first where they
   * can, and the columns always in multiples of the second. 0 stands for 1, and for
   * KERN_POINTWISE_CHANNEL_STEP. */
  size_t row_step, column_step;
  /** Both or neither. A thread calls the first before one or more calls of `run`, and the second before it
   * runs any other kernel. They can set up tile registers, or enter a streaming mode. */
  void (*enter)(const kern_shape *shape);
  void (*leave)(void);
} kern_kernel;

/** Keeps a former name working. Since 1.2. */
typedef struct {
  const char *name;
  const kern_kernel *kernel; /**< one in the plugin's list */
} kern_alias;

/** Exported as `kern_plugin_entry`. */
typedef struct {
  size_t struct_size;
  /** NULL, or says whether this CPU can run the plugin: for an ISA that has no KERN_FEATURE_ bit. It runs
   * after the library's constructors, so it and they must be built for the architecture's baseline. */
  bool (*probe)(void);
  size_t kernel_count; /**< 1..1024 */
  const kern_kernel *const *kernels;

  /** Since 1.2, and optional. */
  size_t alias_count; /**< 0..1024 */
  const kern_alias *aliases;
  /** Called for each new context, before it uses a kernel. `machine` never changes or goes away. */
  void (*attach)(const kern_machine *machine);
} kern_plugin;

/** For tools that test kernels; a plugin does not call it.
 * @param info From kern_any_kernel_at().
 * @return The kernel behind it, in this release's layout; NULL if `info` is. It lives as long as the context.
 * @any_thread */
KERN_API const kern_kernel *kern_kernel_code(const kern_kernel_info *info);

/** Likewise for tools.
 * @param ctx A context, or NULL for the default one.
 * @param shape Of any operator. From UNARY on, it is the `base` of a kern_extended_shape.
 * @return The kernel that dispatch chooses for it; NULL for an unknown operator, function or type, or if no
 *   WINOGRAD kernel suits it.
 * @any_thread */
KERN_API const kern_kernel_info *kern_kernel_for(kern_context *ctx, const kern_shape *shape);

#define KERN_NOTE_OWNER "kern"
#define KERN_NOTE_TYPE 1

/** The payload of the ELF note that the host reads before it runs any of the plugin's code. */
typedef struct {
  uint32_t abi_major, abi_minor;
  uint32_t level;
  uint32_t features_low, features_high; /**< the KERN_FEATURE_ bits needed */
  uint32_t has_probe;                   /**< then the probe answers for bits that the host does not know */
  char name[32];                        /**< characters as in a kernel's name */
} kern_plugin_note;

typedef struct {
  uint32_t owner_size, payload_size, type;
  char owner[8];
  kern_plugin_note payload;
} kern_plugin_elf_note;

#ifdef __cplusplus
#  define KERN_PLUGIN_LINKAGE extern "C"
#else
#  define KERN_PLUGIN_LINKAGE
#endif

/** The note alone, for a plugin that defines its own `kern_plugin_entry` in order to set the later
 * members. */
#define KERN_DECLARE_PLUGIN_NOTE(name, level, features, has_probe)                                           \
  __attribute__((used, section(".note.kern"), aligned(4))) static const kern_plugin_elf_note kern_note = {   \
      sizeof KERN_NOTE_OWNER,                                                                                \
      sizeof(kern_plugin_note),                                                                              \
      KERN_NOTE_TYPE,                                                                                        \
      KERN_NOTE_OWNER,                                                                                       \
      {KERN_PLUGIN_ABI_MAJOR, KERN_PLUGIN_ABI_MINOR, (level), (uint32_t)((uint64_t)(features)&UINT32_MAX),   \
       (uint32_t)((uint64_t)(features) >> 32), (has_probe), name}}

#define KERN_DECLARE_PLUGIN_PARTS(name, level, features, has_probe, probe, ...)                              \
  KERN_DECLARE_PLUGIN_NOTE(name, level, features, has_probe);                                                \
  static const kern_kernel *const kern_kernel_list[] = {__VA_ARGS__};                                        \
  KERN_PLUGIN_LINKAGE KERN_API const kern_plugin kern_plugin_entry = {sizeof(kern_plugin),                   \
                                                                      (probe),                               \
                                                                      sizeof kern_kernel_list /              \
                                                                          sizeof(const kern_kernel *),       \
                                                                      kern_kernel_list,                      \
                                                                      0,                                     \
                                                                      NULL,                                  \
                                                                      NULL}

/** KERN_DECLARE_PLUGIN("mine", KERN_LEVEL_CUSTOM, KERN_FEATURE_AVX2 | KERN_FEATURE_FMA3, &one, &another); */
#define KERN_DECLARE_PLUGIN(name, level, features, ...)                                                      \
  KERN_DECLARE_PLUGIN_PARTS(name, level, features, 0, NULL, __VA_ARGS__)
#define KERN_DECLARE_PLUGIN_WITH_PROBE(name, level, features, probe, ...)                                    \
  KERN_DECLARE_PLUGIN_PARTS(name, level, features, 1, probe, __VA_ARGS__)

#ifdef __cplusplus
}
#endif
#endif
