/** @file
 * kern: CPU kernels for on-device vision and audio. Valid as C99 and C++11.
 *
 * Descriptors: a zeroed field means the default, and `struct_size` is `sizeof` as the caller compiled it. A
 * shorter struct gets defaults for the rest; a longer one is accepted if its unknown tail is zero.
 *
 * Every operator:
 *  - touches only the bytes it was given, and needs no alignment beyond the element's;
 *  - leaves its outputs untouched when it fails, and explains why in kern_last_error();
 *  - is immutable, holds no image size, keeps its context alive, and may run on many threads at once;
 *  - runs without the heap, in at most KERN_MAX_STACK_BYTES of stack;
 *  - succeeds on empty work, such as an image of height 0 (rmax excepted), and refuses an output
 *    that overlaps an input;
 *  - computes in the caller's floating-point mode on every thread, and assumes rounding to nearest;
 *  - raises no invalid-operation exception on input without NaN.
 *
 * A NULL context is a default one, made at first use, which computes on the caller's thread. If $KERN_ISA or
 * the like keeps that from being made, a function fails as kern_context_create() would, or returns NULL or
 * 0. */
#ifndef KERN_KERN_H
#define KERN_KERN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KERN_API __attribute__((visibility("default")))

/* Limits. Past them a call is refused at once. A tensor may span up to PTRDIFF_MAX bytes. */
#define KERN_MAX_CHANNELS (1 << 24)    /**< input or output */
#define KERN_MAX_KERNEL_SIDE (1 << 16) /**< taps */
#define KERN_MAX_STEP (1 << 16)        /**< stride or dilation */
#define KERN_MAX_PADDING (1 << 28)     /**< pixels on one side; also the reach of a dilated kernel */
#define KERN_MAX_IMAGE_SIDE (1 << 30)  /**< pixels */
#define KERN_MAX_WEIGHTS (1 << 30)     /**< elements in one operator */
#define KERN_MAX_THREADS 1024
#define KERN_MAX_TUNING_BYTES (1 << 20)
#define KERN_MAX_STACK_BYTES (1 << 16)

/** A function that fails leaves its outputs untouched, and explains why in kern_last_error(). */
typedef enum {
  KERN_OK = 0,
  KERN_ERROR_ARGUMENT,    /**< a value is invalid, or names something that does not exist */
  KERN_ERROR_UNSUPPORTED, /**< the named ISA or kernel exists, but not for this CPU or shape */
  KERN_ERROR_MEMORY,      /**< memory, threads or file descriptors ran short; trying again may work */
  KERN_ERROR_PLUGIN,      /**< the named plugin is damaged or cannot be loaded */
  KERN_ERROR_CANCELLED    /**< since 1.3: kern_runner_cancel() has stopped the run */
} kern_status;

typedef enum {
  KERN_TYPE_F32 = 0,
  KERN_TYPE_S8,
  KERN_TYPE_U8,
  /** Since 1.2, and only in models. */
  KERN_TYPE_I32,
  KERN_TYPE_I64,
  KERN_TYPE_BOOL, /**< a byte: 0 is false and any other is true. kern writes 0 or 1 */
  KERN_TYPE_F64,  /**< since 1.3 */
  KERN_TYPE_F16,  /**< since 1.3: IEEE 754's binary16. A model computes on such inputs and outputs in F32 */
  KERN_TYPE_S16,  /**< since 1.3 */
  /** Since 1.3, and only of a model's weights. They are two to a byte, with the first one low. */
  KERN_TYPE_S4,
  KERN_TYPE_U4
} kern_type;

/** @return The version, such as "1.3.0".
 * @any_thread */
KERN_API const char *kern_version(void);

/** @return This thread's latest failure: the field, its value and what is allowed. Empty if there was none.
 * @threads Each thread has its own text, which its next failure overwrites. */
KERN_API const char *kern_last_error(void);

/* ---- Contexts ---- */

#define KERN_THREADS_AUTO SIZE_MAX /**< the cores this process may use: its affinity and cgroup quota */

/** Must call task(argument, i) once for each i below `count`, on any threads, and return when all are done.
 * It is called from every thread that runs an operator. */
typedef void (*kern_parallel_for)(void *pool, size_t count, void (*task)(void *argument, size_t index),
                                  void *argument);

typedef enum {
  /** Workers spin for 10 ms after a call instead of 100 us, and are woken for smaller work. It has no effect
   * with more threads than cores. With `parallel_for`, it says that the pool starts a task within
   * microseconds, so smaller work is split. */
  KERN_CONTEXT_SPIN = 1
} kern_context_flag;

typedef struct kern_context kern_context;
/** Which plugins and threads compute. */
typedef struct {
  size_t struct_size;
  size_t threads;               /**< 0 or 1: the caller's thread; or KERN_THREADS_AUTO */
  const char *isa;              /**< use this plugin and those below it; NULL: $KERN_ISA, else the best */
  const char *plugin_path;      /**< folders or .so files, with colons between; NULL: $KERN_PLUGIN_PATH */
  const char *tuning_file;      /**< written by `kern tune`; NULL: $KERN_TUNING; "": none */
  const char *preferred_kernel; /**< takes every shape that it accepts, ahead of priorities and tuning */
  kern_parallel_for
      parallel_for; /**< your own pool: kern starts no thread. `threads` is its size (0: auto) */
  void *parallel_for_pool;
  size_t flags; /**< of kern_context_flag */
  /** Where depthwise layers should expect their images: "warm" (in the caches), "cold" (in memory) or "auto".
   * It changes speed only. NULL: $KERN_CACHE, else "auto". */
  const char *cache;
} kern_context_options;

/** Loads the plugins, reads any tuning file, and starts the threads.
 * @param options NULL for the defaults.
 * @param[out] ctx The new context.
 * @retval KERN_ERROR_ARGUMENT An option is invalid or names nothing, or the tuning file is unreadable or
 *   damaged.
 * @retval KERN_ERROR_UNSUPPORTED The named ISA or kernel is not for this CPU.
 * @retval KERN_ERROR_MEMORY Memory, threads or file descriptors ran short.
 * @retval KERN_ERROR_PLUGIN The named plugin cannot be loaded.
 * @any_thread */
KERN_API kern_status kern_context_create(const kern_context_options *options, kern_context **ctx);

/** Lets go of a context. It lasts until its operators and models are destroyed too.
 * @param ctx A context, or NULL.
 * @destroys */
KERN_API void kern_context_destroy(kern_context *ctx);

/* ---- Maximum ---- */

/** The maximum of an array.
 * @param ctx A context, or NULL for the default one.
 * @param n,x At least one element.
 * @param[out] max NaN if any element is.
 * @retval KERN_ERROR_ARGUMENT `n` is 0 or too large, a pointer is NULL, or `max` lies in `x`.
 * @any_thread */
KERN_API kern_status kern_rmax_f32(kern_context *ctx, size_t n, const float *x, float *max);

/** The maximum of each row, as softmax needs.
 * @param ctx A context, or NULL for the default one.
 * @param rows,n,x,stride Row r is the `n` elements from x + r * stride. A stride of 0 means `n`.
 * @param[out] max One for each row; NaN if any of its elements is.
 * @retval KERN_ERROR_ARGUMENT There are rows, and `n` is 0, the size overflows, a pointer is NULL, or `max`
 *   overlaps `x`.
 * @any_thread */
KERN_API kern_status kern_rmax_rows_f32(kern_context *ctx, size_t rows, size_t n, const float *x,
                                        size_t stride, float *max);

/* ---- Window ---- */

/** Multiplies rows of samples by a window: saturate((input * window) >> shift).
 * @param ctx A context, or NULL for the default one.
 * @param rows,length,input,hop Row r is the `length` samples from input + r * hop. A hop of 0 means `length`.
 * @param window `length` weights.
 * @param shift 0 to 31.
 * @param[out] output Dense rows. It may be `input` itself, if hop == length.
 * @retval KERN_ERROR_ARGUMENT The shift or the size is too large, a pointer is NULL, or `output` overlaps an
 *   input otherwise.
 * @any_thread */
KERN_API kern_status kern_window_s16(kern_context *ctx, size_t rows, size_t length, const int16_t *input,
                                     size_t hop, const int16_t *window, uint32_t shift, int16_t *output);

/* ---- Requantization ---- */

/** How a product is rounded. */
typedef enum {
  KERN_REQUANTIZE_FP32 = 0, /**< LiteRT by default, XNNPACK, ONNX Runtime, PyTorch's QNNPACK */
  KERN_REQUANTIZE_PRECISE,  /**< rounded once, ties away from zero */
  KERN_REQUANTIZE_Q31,      /**< the original QNNPACK's q31 */
  KERN_REQUANTIZE_GEMMLOWP,
  KERN_REQUANTIZE_TFLITE /**< LiteRT's reference convolutions */
} kern_requantize_scheme;

/** clamp(round(input * scale) + zero_point), with 0 <= scale < 65536. */
typedef struct {
  size_t struct_size;
  kern_requantize_scheme scheme;
  kern_type type;       /**< of the output: S8 or U8 */
  double scale;         /**< for the whole tensor, unless... */
  const double *scales; /**< ...one per channel, copied at creation: element i has channel i % channels */
  size_t channels;
  int32_t zero_point;
  bool clamp; /**< false: the type's whole range. If true, set the bounds; both at 0 are refused */
  int32_t min, max;
} kern_requantize_desc;

typedef struct kern_requantizer kern_requantizer;

/** Prepares a requantization.
 * @param ctx A context, or NULL for the default one.
 * @param desc Copied, with its scales.
 * @param[out] op The new operator.
 * @retval KERN_ERROR_ARGUMENT A pointer is NULL, or a field is invalid.
 * @retval KERN_ERROR_MEMORY Memory ran short.
 * @any_thread */
KERN_API kern_status kern_requantizer_create(kern_context *ctx, const kern_requantize_desc *desc,
                                             kern_requantizer **op);

/** Turns sums into bytes.
 * @param op The operator.
 * @param n,input The sums. With a scale for each channel, `n` is a multiple of their number.
 * @param[out] output `n` bytes.
 * @retval KERN_ERROR_ARGUMENT A pointer is NULL, `n` does not fit, or `output` overlaps `input`.
 * @any_thread */
KERN_API kern_status kern_requantize(const kern_requantizer *op, size_t n, const int32_t *input,
                                     void *output);

/** Releases an operator.
 * @param op An operator, or NULL.
 * @destroys */
KERN_API void kern_requantizer_destroy(kern_requantizer *op);

/* ---- Activations other than a clamp, for both convolutions. ---- */

typedef enum {
  KERN_ACTIVATION_NONE = 0,
  KERN_ACTIVATION_PRELU,     /**< x, or x * slope where x is negative */
  KERN_ACTIVATION_HARD_SWISH /**< x * clamp(x / 6 + 0.5, 0, 1) */
} kern_activation;

/** In a quantized layer the activation takes the finished 8-bit value, as an operator of its own would. */
typedef struct {
  size_t struct_size;
  kern_activation kind;
  const void *slopes; /**< PRELU: one for each output channel, of the layer's type; copied at creation */
  /** S8 and U8 only. The input's zero point is that of the step before. */
  double input_scale, slope_scale, output_scale;
  int32_t slope_zero_point, output_zero_point;
} kern_activation_desc;

/* ---- Depthwise convolution, NHWC. ---- */

/** SAME: the odd pixel goes to the bottom or right. */
typedef enum { KERN_PADDING_EXPLICIT = 0, KERN_PADDING_SAME } kern_padding;
/** HWC is TFLite's layout; CHW is ONNX's and PyTorch's. Dense weights have the output channel before
 * either. */
typedef enum { KERN_WEIGHTS_HWC = 0, KERN_WEIGHTS_CHW } kern_weight_layout;

/** A depthwise convolution. */
typedef struct {
  size_t struct_size;
  kern_type type;      /**< of input, weights and output */
  size_t channels;     /**< of the input */
  uint32_t multiplier; /**< 0: 1. Output channel c * multiplier + m reads input channel c */
  uint32_t kernel_height, kernel_width;
  uint32_t stride_height, stride_width, dilation_height, dilation_width; /**< 0: 1 */
  kern_padding padding;
  uint32_t pad_top, pad_left, pad_bottom, pad_right; /**< EXPLICIT only */
  kern_weight_layout weight_layout;
  const void *weights, *bias; /**< copied at creation. Bias: float or int32_t per output channel, or NULL */
  size_t input_pixel_stride, output_pixel_stride; /**< in elements; 0: dense */
  bool clamp; /**< F32 only. ReLU6: clamp, 0, 6. ReLU: clamp, 0, INFINITY */
  float min, max;
  int32_t input_zero_point, weight_zero_point; /**< S8 and U8 only, as is: */
  const kern_requantize_desc *requantize;
  const char *kernel;                     /**< force a kernel by the name `kern info` lists; NULL: the best */
  const kern_activation_desc *activation; /**< or NULL. For F32, instead of the clamp */
} kern_dwconv_desc;

typedef struct kern_dwconv kern_dwconv;

/** Chooses a kernel, and packs the weights for it.
 * @param ctx A context, or NULL for the default one.
 * @param desc Copied, with all that it points to.
 * @param[out] op The new operator.
 * @retval KERN_ERROR_ARGUMENT A pointer is NULL, or a field is invalid or past a limit.
 * @retval KERN_ERROR_UNSUPPORTED The kernel that the descriptor names cannot compute this layer here.
 * @retval KERN_ERROR_MEMORY Memory ran short.
 * @any_thread */
KERN_API kern_status kern_dwconv_create(kern_context *ctx, const kern_dwconv_desc *desc, kern_dwconv **op);

/** Works out the size of an image's output.
 * @param op The operator.
 * @param height,width Of the input, in pixels.
 * @param[out] output_height,output_width Of the output.
 * @retval KERN_ERROR_ARGUMENT A pointer is NULL, or the image is too large, or smaller than the kernel after
 *   padding.
 * @any_thread */
KERN_API kern_status kern_dwconv_output_size(const kern_dwconv *op, size_t height, size_t width,
                                             size_t *output_height, size_t *output_width);

/** Convolves a batch of images.
 * @param op The operator.
 * @param batch,height,width,input The images, in NHWC.
 * @param[out] output As many images, of the size that kern_dwconv_output_size() gives.
 * @retval KERN_ERROR_ARGUMENT A pointer is NULL, the size is refused, or `output` overlaps an input.
 * @any_thread */
KERN_API kern_status kern_dwconv_run(const kern_dwconv *op, size_t batch, size_t height, size_t width,
                                     const void *input, void *output);

/** Releases an operator, once its streams are destroyed too.
 * @param op An operator, or NULL.
 * @destroys */
KERN_API void kern_dwconv_destroy(kern_dwconv *op);

/* ---- A signal that arrives in pieces. A step is one pixel, with the operator's pixel strides. ---- */

/** The outputs of all pushes, joined, are those of one run on the whole signal. */
typedef struct kern_dwconv_stream kern_dwconv_stream;

/** Starts a signal. The stream keeps `op` alive.
 * @param op One row high, with explicit padding on the left only, and less of it than the kernel's reach.
 * @param[out] stream The new stream.
 * @retval KERN_ERROR_ARGUMENT A pointer is NULL, or `op` is not such a layer.
 * @retval KERN_ERROR_MEMORY Memory ran short.
 * @any_thread */
KERN_API kern_status kern_dwconv_stream_create(const kern_dwconv *op, kern_dwconv_stream **stream);

/** Takes the next piece of the signal, and writes the outputs that it completes. It allocates nothing.
 * @param stream The stream.
 * @param steps,input Any number of steps, 0 included.
 * @param[out] output Room for steps / stride, rounded up.
 * @param[out] output_steps How many it wrote.
 * @retval KERN_ERROR_ARGUMENT A pointer is NULL, there are more than KERN_MAX_IMAGE_SIDE steps, or `output`
 *   overlaps `input`. The stream is then unchanged.
 * @threads A stream serves one thread at a time. */
KERN_API kern_status kern_dwconv_stream_push(kern_dwconv_stream *stream, size_t steps, const void *input,
                                             void *output, size_t *output_steps);

/** Forgets the signal so far, and starts a new one.
 * @param stream A stream, or NULL.
 * @threads A stream serves one thread at a time. */
KERN_API void kern_dwconv_stream_reset(kern_dwconv_stream *stream);

/** Releases a stream.
 * @param stream A stream, or NULL.
 * @destroys */
KERN_API void kern_dwconv_stream_destroy(kern_dwconv_stream *stream);

/* ---- Dense convolution, NHWC ---- */

/** How a quantized convolution adds its residual. The convolution is first requantized to 8 bits, and the two
 * are then added as by an operator of its own, in the scheme of `requantize`. */
typedef struct {
  size_t struct_size;
  double convolution_scale, residual_scale, sum_scale; /**< what one step of each stands for */
  int32_t residual_zero_point, sum_zero_point;
  int32_t min, max; /**< of the sum... */
  size_t clamp;     /**< ...if this is not 0 */
} kern_residual_desc;

/** activation(bias + input * weights + residual). A fully connected layer is a 1x1 convolution on one row of
 * pixels. Fields that kern_dwconv_desc has too mean the same. */
typedef struct {
  size_t struct_size;
  kern_type type;
  size_t input_channels, output_channels;
  uint32_t kernel_height, kernel_width;
  uint32_t stride_height, stride_width, dilation_height, dilation_width;
  kern_padding padding;
  uint32_t pad_top, pad_left, pad_bottom, pad_right;
  kern_weight_layout weight_layout; /**< [output][y][x][input], or for CHW [output][input][y][x] */
  const void *weights, *bias;
  size_t input_pixel_stride, output_pixel_stride, residual_pixel_stride;
  bool clamp;
  float min, max;
  int32_t input_zero_point, weight_zero_point;
  const kern_requantize_desc *requantize;
  const kern_residual_desc *residual; /**< S8 and U8 only: set it if, and only if, calls have a residual */
  const kern_activation_desc *activation;
  const char *kernel;
  /** Since 1.2. If not 0, a layer with 3 taps or more on an axis of stride 1 may use Winograd's transform,
   * where that is faster. Its floats are then rounded differently, its weights take up to 8 times the memory,
   * and calls that overlap in time allocate. See docs/arithmetic.md. */
  size_t winograd;
  size_t typical_height, typical_width; /**< of the input, for that choice alone; 0: large */
} kern_conv_desc;

typedef struct kern_conv kern_conv;

/** Chooses a kernel, and packs the weights for it.
 * @param ctx A context, or NULL for the default one.
 * @param desc Copied, with all that it points to.
 * @param[out] op The new operator.
 * @retval KERN_ERROR_ARGUMENT A pointer is NULL, or a field is invalid or past a limit.
 * @retval KERN_ERROR_UNSUPPORTED The kernel that the descriptor names cannot compute this layer here.
 * @retval KERN_ERROR_MEMORY Memory ran short.
 * @any_thread */
KERN_API kern_status kern_conv_create(kern_context *ctx, const kern_conv_desc *desc, kern_conv **op);

/** Works out the size of an image's output.
 * @param op The operator.
 * @param height,width Of the input, in pixels.
 * @param[out] output_height,output_width Of the output.
 * @retval KERN_ERROR_ARGUMENT A pointer is NULL, or the image is too large, or smaller than the kernel after
 *   padding.
 * @any_thread */
KERN_API kern_status kern_conv_output_size(const kern_conv *op, size_t height, size_t width,
                                           size_t *output_height, size_t *output_width);

/** Convolves a batch of images.
 * @param op The operator.
 * @param batch,height,width,input The images, in NHWC.
 * @param residual Of the output's shape; or NULL; or `output` itself, with the same pixel stride.
 * @param[out] output As many images, of the size that kern_conv_output_size() gives.
 * @retval KERN_ERROR_ARGUMENT A pointer is NULL, the size is refused, or `output` overlaps an input. Or a
 *   quantized layer has a residual in only one of its descriptor and this call.
 * @retval KERN_ERROR_MEMORY Only with `winograd`, while another call is under way: memory ran short.
 * @any_thread */
KERN_API kern_status kern_conv_run(const kern_conv *op, size_t batch, size_t height, size_t width,
                                   const void *input, const void *residual, void *output);

/** Releases an operator.
 * @param op An operator, or NULL.
 * @destroys */
KERN_API void kern_conv_destroy(kern_conv *op);

/* ---- Pointwise convolution ---- */

/** A 1x1 convolution in f32: clamp(bias + residual + input * weights). */
typedef struct {
  size_t struct_size;
  size_t input_channels, output_channels;
  const float *weights; /**< [output_channels][input_channels], as TFLite, ONNX and PyTorch store them */
  const float *bias;    /**< or NULL. Both are copied at creation */
  size_t input_pixel_stride, output_pixel_stride, residual_pixel_stride; /**< in elements; 0: dense */
  bool clamp;
  float min, max;
  const char *kernel; /**< force a kernel by name; NULL: the best */
} kern_pointwise_desc;

typedef struct kern_pointwise kern_pointwise;

/** Chooses a kernel, and packs the weights for it.
 * @param ctx A context, or NULL for the default one.
 * @param desc Copied, with all that it points to.
 * @param[out] op The new operator.
 * @retval KERN_ERROR_ARGUMENT A pointer is NULL, or a field is invalid or past a limit.
 * @retval KERN_ERROR_UNSUPPORTED The kernel that the descriptor names cannot compute this layer here.
 * @retval KERN_ERROR_MEMORY Memory ran short.
 * @any_thread */
KERN_API kern_status kern_pointwise_create(kern_context *ctx, const kern_pointwise_desc *desc,
                                           kern_pointwise **op);

/** Convolves pixels.
 * @param op The operator.
 * @param pixels,input The pixels of all the images: batch * height * width.
 * @param residual Of the output's shape; or NULL; or `output` itself, with the same pixel stride.
 * @param[out] output As many pixels.
 * @retval KERN_ERROR_ARGUMENT A pointer is NULL, the size overflows, or `output` overlaps an input.
 * @any_thread */
KERN_API kern_status kern_pointwise_run(const kern_pointwise *op, size_t pixels, const float *input,
                                        const float *residual, float *output);

/** Releases an operator.
 * @param op An operator, or NULL.
 * @destroys */
KERN_API void kern_pointwise_destroy(kern_pointwise *op);

/* ---- Inspection. Results belong to the library, and live as long as the context or operator asked.
 * Their structs may grow at the end. ---- */

#define KERN_FEATURE_SSE2 (UINT64_C(1) << 0)
#define KERN_FEATURE_SSSE3 (UINT64_C(1) << 1)
#define KERN_FEATURE_SSE41 (UINT64_C(1) << 2)
#define KERN_FEATURE_AVX (UINT64_C(1) << 3)
#define KERN_FEATURE_F16C (UINT64_C(1) << 4)
#define KERN_FEATURE_XOP (UINT64_C(1) << 5)
#define KERN_FEATURE_FMA3 (UINT64_C(1) << 6)
#define KERN_FEATURE_AVX2 (UINT64_C(1) << 7)
#define KERN_FEATURE_AVXVNNI (UINT64_C(1) << 8)
#define KERN_FEATURE_AVX512F (UINT64_C(1) << 9)
#define KERN_FEATURE_AVX512BW (UINT64_C(1) << 10)
#define KERN_FEATURE_AVX512DQ (UINT64_C(1) << 11)
#define KERN_FEATURE_AVX512VL (UINT64_C(1) << 12)
#define KERN_FEATURE_AVX512VNNI (UINT64_C(1) << 13)
#define KERN_FEATURE_AVX512BF16 (UINT64_C(1) << 14) /**< since 1.3, as are the next five */
#define KERN_FEATURE_AVX512FP16 (UINT64_C(1) << 15)
/** Before it loads a plugin that needs any AMX, kern asks Linux to let the process use the tiles. */
#define KERN_FEATURE_AMX_TILE (UINT64_C(1) << 16)
#define KERN_FEATURE_AMX_INT8 (UINT64_C(1) << 17)
#define KERN_FEATURE_AMX_BF16 (UINT64_C(1) << 18)
#define KERN_FEATURE_AMX_FP16 (UINT64_C(1) << 19)
#define KERN_FEATURE_VFP (UINT64_C(1) << 32)
#define KERN_FEATURE_NEON (UINT64_C(1) << 33)
#define KERN_FEATURE_NEON_FP16 (UINT64_C(1) << 34)
#define KERN_FEATURE_NEON_FMA (UINT64_C(1) << 35)
#define KERN_FEATURE_NEON_V8 (UINT64_C(1) << 36)
#define KERN_FEATURE_FP16_ARITH (UINT64_C(1) << 37)
#define KERN_FEATURE_NEON_DOT (UINT64_C(1) << 38)
#define KERN_FEATURE_I8MM (UINT64_C(1) << 39)
#define KERN_FEATURE_SVE (UINT64_C(1) << 40)
#define KERN_FEATURE_NEON_BF16 (UINT64_C(1) << 41) /**< since 1.3, as are the next three */
#define KERN_FEATURE_SVE2 (UINT64_C(1) << 42)
#define KERN_FEATURE_SME (UINT64_C(1) << 43)
#define KERN_FEATURE_SME2 (UINT64_C(1) << 44)

/** @param feature One KERN_FEATURE_ bit.
 * @return Its name, or NULL.
 * @any_thread */
KERN_API const char *kern_feature_name(uint64_t feature);

typedef struct {
  const char *name;
  const char *id; /**< one word that tells CPU models apart, as tuning files record it */
  uint64_t features;
  uint64_t frequency_hz;                /**< 0: unknown */
  size_t l1d_bytes, l2_bytes, l3_bytes; /**< 0: absent or unknown */
  size_t usable_cores;                  /**< what KERN_THREADS_AUTO meant when the CPU was first inspected */
  bool in_order;                        /**< a Cortex-A53 or A55 */
  size_t l1d_ways, l2_ways;             /**< 0: unknown */
} kern_cpu_info;

/** @return The CPU, as first inspected. Never NULL.
 * @any_thread */
KERN_API const kern_cpu_info *kern_cpu(void);

typedef struct {
  const char *name;
  const char *path;    /**< NULL for `scalar`, which is part of the core */
  const char *skipped; /**< why it is not in use; NULL if it is */
  uint64_t features;   /**< those it needs */
  uint32_t level;      /**< its place among ISAs */
} kern_plugin_info;

/** @param ctx A context, or NULL for the default one.
 * @param index From 0.
 * @return The plugins in the order found; NULL past the last.
 * @any_thread */
KERN_API const kern_plugin_info *kern_plugin_at(kern_context *ctx, size_t index);

typedef enum {
  KERN_OPERATOR_RMAX = 1,
  KERN_OPERATOR_WINDOW,
  KERN_OPERATOR_REQUANTIZE,
  KERN_OPERATOR_DWCONV,
  KERN_OPERATOR_POINTWISE,
  KERN_OPERATOR_CONV,
  /** These have no public function. They end convolutions, and are the other steps of a model. */
  KERN_OPERATOR_ADD,
  KERN_OPERATOR_SUBTRACT,
  KERN_OPERATOR_MULTIPLY,
  KERN_OPERATOR_PRELU,
  KERN_OPERATOR_HARD_SWISH,
  KERN_OPERATOR_LOGISTIC,
  KERN_OPERATOR_SWISH,
  KERN_OPERATOR_TANH,
  KERN_OPERATOR_SOFTMAX,
  KERN_OPERATOR_LOOKUP,
  KERN_OPERATOR_QUANTIZE,
  KERN_OPERATOR_DEQUANTIZE,
  KERN_OPERATOR_MAX_POOL,
  KERN_OPERATOR_AVERAGE_POOL,
  KERN_OPERATOR_MEAN,
  KERN_OPERATOR_RESIZE,
  /** Since 1.2. Each is a family, whose members plugin.h lists as functions. */
  KERN_OPERATOR_UNARY,
  KERN_OPERATOR_BINARY,
  KERN_OPERATOR_REDUCE,
  /** Since 1.2, and each a single operator. */
  KERN_OPERATOR_WINOGRAD,
  KERN_OPERATOR_MATMUL,
  KERN_OPERATOR_TRANSPOSE,
  KERN_OPERATOR_DYNAMIC_QUANTIZE,
  KERN_OPERATOR_DYNAMIC_CONV,
  KERN_OPERATOR_ARG_REDUCE,
  KERN_OPERATOR_RUNNING_SUM,
  KERN_OPERATOR_FFT,
  KERN_OPERATOR_INTEGER_LSTM,
  KERN_OPERATOR_STANDARDIZE,
  KERN_OPERATOR_LSTM_GATES,
  KERN_OPERATOR_GRU_GATES,
  /** Since 1.3. */
  KERN_OPERATOR_PRODUCT,
  KERN_OPERATOR_ATTENTION,
  KERN_OPERATOR_RMS_NORM,
  KERN_OPERATOR_ROTARY,
  KERN_OPERATOR_WEIGHTED_GATHER
} kern_operator;

#define KERN_TYPE_BIT(type) (1u << (type))

typedef enum {
  /** Convolution kernels that agree on these two give equal results. */
  KERN_KERNEL_FUSED = 1,             /**< multiply and add round once */
  KERN_KERNEL_FLUSHES_DENORMALS = 2, /**< whatever the floating-point mode */
  KERN_KERNEL_IN_ORDER = 4,          /**< a default only where kern_cpu()->in_order */
  /** The host sets these two. */
  KERN_KERNEL_SELECTS =
      8, /**< it may hand a call to another kernel: see kern_dwconv_path and kern_conv_path */
  KERN_KERNEL_ALIAS = 16, /**< a former name of another kernel; never a default */
  /** Since 1.3. A product that rounds and sums floats in its own way, within the bound
   * that plugin.h gives. It never serves an exact model. */
  KERN_KERNEL_OWN_ORDER = 32,
  /** Since 1.3. A WINOGRAD kernel that is also offered the further windows that plugin.h names. */
  KERN_KERNEL_ANY_WINDOW = 64
} kern_kernel_flag;
#define KERN_KERNEL_ARITHMETIC (KERN_KERNEL_FUSED | KERN_KERNEL_FLUSHES_DENORMALS)

typedef struct {
  const char *name; /**< the plugin's name, a dot, and its own: "avx2.rmax" */
  const char *plugin;
  kern_operator op;
  uint32_t types; /**< of KERN_TYPE_BIT; rmax, window and pointwise have none */
  int32_t priority;
  uint32_t flags; /**< of kern_kernel_flag */
} kern_kernel_info;

/** Expect operators that are newer than your program.
 * @param ctx A context, or NULL for the default one.
 * @param index From 0.
 * @return The usable kernels, highest priority first; NULL past the last.
 * @any_thread */
KERN_API const kern_kernel_info *kern_any_kernel_at(kern_context *ctx, size_t index);

/** As kern_any_kernel_at(), but only for the operators up to POINTWISE, which are all that version 1.0 had.
 * @param ctx A context, or NULL for the default one.
 * @param index From 0.
 * @return A kernel; NULL past the last.
 * @any_thread */
KERN_API const kern_kernel_info *kern_kernel_at(kern_context *ctx, size_t index);

/** @param ctx A context, or NULL for the default one.
 * @return The kernel that dispatch chose for the maximum.
 * @any_thread */
KERN_API const kern_kernel_info *kern_rmax_kernel(kern_context *ctx);

/** @param ctx A context, or NULL for the default one.
 * @param shift 0 to 31.
 * @return The kernel that dispatch chose for that window; NULL for another shift.
 * @any_thread */
KERN_API const kern_kernel_info *kern_window_kernel(kern_context *ctx, uint32_t shift);

/** @param op An operator.
 * @return The kernel that dispatch chose for it; NULL if `op` is.
 * @any_thread */
KERN_API const kern_kernel_info *kern_requantizer_kernel(const kern_requantizer *op);

/** @param op An operator.
 * @return The kernel that dispatch chose for it; NULL if `op` is.
 * @any_thread */
KERN_API const kern_kernel_info *kern_dwconv_kernel(const kern_dwconv *op);

/** @param op An operator.
 * @return The kernel that dispatch chose for it; NULL if `op` is.
 * @any_thread */
KERN_API const kern_kernel_info *kern_conv_kernel(const kern_conv *op);

/** @param op An operator.
 * @return The kernel that dispatch chose for it; NULL if `op` is.
 * @any_thread */
KERN_API const kern_kernel_info *kern_pointwise_kernel(const kern_pointwise *op);

/** The path of a call: the kernel whose loops would compute one such image.
 * @param op The operator.
 * @param height,width Of the input.
 * @param input,output They matter only for their alignment. NULL stands for a buffer that starts a cache
 *   line.
 * @param[out] reason NULL, or gets the reason in a sentence.
 * @return NULL for a size that kern_dwconv_run() would refuse.
 * @any_thread */
KERN_API const kern_kernel_info *kern_dwconv_path(const kern_dwconv *op, size_t height, size_t width,
                                                  const void *input, const void *output, const char **reason);

/** As kern_dwconv_path(), for a dense convolution.
 * @param op The operator.
 * @param height,width Of the input.
 * @param[out] reason NULL, or gets the reason in a sentence.
 * @return NULL for a size that kern_conv_run() would refuse.
 * @any_thread */
KERN_API const kern_kernel_info *kern_conv_path(const kern_conv *op, size_t height, size_t width,
                                                const char **reason);

/** @param op An operator.
 * @return Why dispatch chose its kernel, in a sentence; NULL if `op` is.
 * @any_thread */
KERN_API const char *kern_conv_reason(const kern_conv *op);

/** @param op An operator.
 * @return Why dispatch chose its kernel, in a sentence; NULL if `op` is.
 * @any_thread */
KERN_API const char *kern_pointwise_reason(const kern_pointwise *op);

/** @param ctx A context, or NULL for the default one.
 * @return How it tells warm images from cold ones, in words.
 * @any_thread */
KERN_API const char *kern_context_cache(kern_context *ctx);

/** @param ctx A context, or NULL for the default one.
 * @return The highest plugin in use.
 * @any_thread */
KERN_API const char *kern_context_isa(kern_context *ctx);

/** Since 1.3. Without its built-in plugins, kern is right but tens of times slower. Show this to your user.
 * @param ctx A context, or NULL for the default one.
 * @return NULL, or a sentence that says that they are missing, or that one is damaged.
 * @any_thread */
KERN_API const char *kern_context_warning(kern_context *ctx);

/** @param ctx A context, or NULL for the default one.
 * @return How many threads it computes on.
 * @any_thread */
KERN_API size_t kern_context_threads(kern_context *ctx);

/** @param ctx A context, or NULL for the default one.
 * @return What became of the tuning file, in words.
 * @any_thread */
KERN_API const char *kern_context_tuning(kern_context *ctx);

#ifdef __cplusplus
}
#endif
#endif
