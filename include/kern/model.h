/** @file
 * Whole models: loads a .tflite or ONNX file and runs it. Valid as C99 and C++11. docs/models.md says what
 * loads.
 *
 * A model is immutable, keeps its context alive, and needs neither the file nor the bytes after loading. Many
 * threads may run it at once, each with its own workspace or runner.
 *
 * kern_model_run() works on your buffers, at the shapes that the file stores. A runner takes any size on an
 * open axis, keeps state, and runs every model. */
#ifndef KERN_MODEL_H
#define KERN_MODEL_H

#include "kern.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Limits. Past them a model is refused while it loads. */
#if SIZE_MAX > UINT32_MAX
#  define KERN_MAX_MODEL_BYTES ((size_t)16 << 30) /**< its files together */
#  define KERN_MAX_TENSOR_ELEMENTS ((size_t)1 << 31)
#else
#  define KERN_MAX_MODEL_BYTES ((size_t)INT32_MAX)
#  define KERN_MAX_TENSOR_ELEMENTS ((size_t)1 << 28)
#endif
#define KERN_DEFAULT_MAX_MEMORY KERN_MAX_MODEL_BYTES /**< since 1.3 */
#define KERN_MAX_MODEL_OPERATORS (1 << 17)
#define KERN_MAX_MODEL_TENSORS (1 << 19)
#define KERN_MAX_MODEL_EDGES 256 /**< the most inputs, and the most outputs */
#define KERN_MAX_MODEL_VARIABLES 1024
#define KERN_MAX_NESTING 16 /**< of branches and loops */
#define KERN_MAX_RANK 8

#define KERN_MAX_FFT_LENGTH (1 << 20)
#define KERN_MAX_PIECES 4096 /**< of different sizes, that a tensor is split into */
#define KERN_DEFAULT_MAX_TURNS (1 << 20)
#define KERN_KEPT_PLANS 32 /**< by a runner, for each place in the model where a plan starts */
#define KERN_KEPT_PLAN_BYTES                                                                                 \
  (16 << 20) /**< since 1.3: the most that all those take together, beyond the last two of each place */

typedef enum {
  /** Quantized layers give the bits of LiteRT 2.4's reference kernels or of ONNX's integer operators, and not
   * the fastest rounding. Float layers have direct sums, and widen 8-bit weights. */
  KERN_MODEL_EXACT = 1,
  /** Since 1.2. The model cannot run, and only tells its signatures and tensors as the file stores them. That
   * works whatever kern lacks for it. Of the other options, only the signature counts. */
  KERN_MODEL_DESCRIBE = 2,
  /** Since 1.3. Float layers may round their inputs and weights to 16 bits. A layer's RMS error stays within
   * 1e-3 of its RMS output, unless its terms cancel. It excludes KERN_MODEL_EXACT. $KERN_FAST=1 sets it for
   * every model that is not exact. */
  KERN_MODEL_FAST = 4
} kern_model_flag;

/** A dense tensor, with the last axis varying fastest. */
typedef struct {
  kern_type type;
  size_t rank;
  const size_t *shape;
  const void *data;
} kern_tensor;

/** Since 1.3. A size for all open axes that an ONNX file calls by one name. */
typedef struct {
  const char *name;
  size_t size;
  bool is_denotation; /**< the name is not the axis's own, but says what it is for, as "DATA_BATCH" does */
} kern_named_size;

typedef struct {
  size_t struct_size;
  size_t flags; /**< of kern_model_flag */

  /** Since 1.2. NULL for the file's first graph; else the name of the signature to run. */
  const char *signature;
  /** If there are any, the tensors to give instead of the file's outputs, inner ones included. Each is a name
   * in the signature, a tensor's own name, or "#" and its index. What they do not need is left out, and need
   * not be supported. */
  const char *const *outputs;
  size_t output_count;
  /** None, or one for each input: shapes that take the place of the stored ones, on fixed axes too. Only
   * `rank` and `shape` count, and a NULL shape keeps the stored one. */
  const kern_tensor *input_shapes;
  size_t input_shape_count;
  /** A run fails once it has tested the conditions of loops and branches so often. 0:
   * KERN_DEFAULT_MAX_TURNS. */
  size_t max_turns;
  /** Since 1.3. The most bytes that the workspace and the results of one plan may take together. Shapes that
   * need more are refused before anything is allocated. 0: KERN_DEFAULT_MAX_MEMORY. */
  size_t max_memory;
  /** Since 1.3. The axes that they name are fixed, as if the file said so. One that names none is ignored. */
  const kern_named_size *named_sizes;
  size_t named_size_count;
  /** Since 1.3. Names from kern_model_optional_input(). These become inputs, after the model's own. */
  const char *const *optional_inputs;
  size_t optional_input_count;
  /** Since 1.3. Unless it is 0, random operators that have no seed of their own repeat their numbers too. */
  size_t seed;
} kern_model_options;

/** What an input or an output holds. The last four are those of a detector, and have an entry for each box.
 */
typedef enum {
  KERN_CONTENT_UNKNOWN = 0,
  KERN_CONTENT_PICTURE,
  KERN_CONTENT_SOUND,
  KERN_CONTENT_BOXES,
  KERN_CONTENT_BOX_CLASSES,
  KERN_CONTENT_BOX_SCORES,
  KERN_CONTENT_BOX_COUNT /**< one number: how many of those entries are in use */
} kern_content;

/** The four numbers of a box. */
typedef enum {
  KERN_BOX_SIDES = 0, /**< left, top, right, bottom */
  KERN_BOX_CORNER,    /**< left, top, width, height */
  KERN_BOX_CENTRE     /**< the centre's x and y, width, height */
} kern_box_form;

/** What a .tflite file's metadata, or its detection operator, says of a tensor. All is 0 if they say nothing.
 */
typedef struct {
  kern_content content;
  uint32_t sample_rate, sound_channels;
  kern_box_form box_form;
  uint8_t box_order[4];   /**< where each number of that form lies among a box's four */
  uint32_t box_in_pixels; /**< 1 for the input's pixels; 0 for shares of its width and height */
  const char *label_file; /**< NULL, or its name in the ZIP archive at the end of the model's file */
} kern_meaning;

/** What a tensor is like. An 8-bit element q stands for (q - zero_point) * scale. */
typedef struct kern_tensor_info {
  const char *name;
  kern_type type;
  size_t rank;
  const size_t *shape;
  size_t bytes;
  float scale; /**< 0 unless it is quantized */
  int32_t zero_point;

  /** Since 1.2, and only for a model's inputs and outputs. */
  size_t index;       /**< among the file's tensors */
  uint32_t open_axes; /**< bit i is set if the file leaves the size of axis i open */
  /** What the file's metadata says of a picture: a value p from 0 to 255 stands for (p - mean) / deviation.
   * The count is 0 if it says nothing, 1 for all channels alike, or else one for each. */
  size_t normalization_count;
  const float *means, *deviations;
  const char *signature_name;    /**< its name in the signature, or NULL */
  const char *const *axis_names; /**< NULL, or for each axis the name that the file gives its size, or NULL */
  kern_meaning meaning;
  /** Count on the rest only with KERN_MODEL_DESCRIBE. If kern lacks the type, `bytes` is then 0. */
  const char *stored_type; /**< such as "FLOAT32" or "INT16" */
  size_t graph;            /**< among the file's, in which `index` counts */
  size_t scale_count, scale_axis;
  const float *scales;
  const int32_t *zero_points;
  size_t is_computed; /**< 1 if a run writes it */

  /** Since 1.3. 1 if the file does not say how many axes it has. Such an input is stored as a scalar, and a
   * runner takes any shape for it. */
  size_t has_open_rank;
  /** Since 1.3. For one of an ONNX file's own outputs, what that declares of it; else NULL. */
  const struct kern_tensor_info *declared;
} kern_tensor_info;

/** Something that an ONNX file says of itself. */
typedef struct {
  const char *key, *value; /**< as stored, and then a NUL */
  size_t key_bytes, value_bytes;
  /** 1 for its author's own entries. The others are "producer_name", "domain", "version", "description",
   * "graph_name" and "graph_description". */
  size_t is_custom;
} kern_metadata;

typedef struct kern_model kern_model;

/** Reads a .tflite or ONNX file, which it tells apart by their contents, and plans its run.
 * @param ctx A context, or NULL for the default one.
 * @param path The file.
 * @param options NULL for the defaults.
 * @param[out] model The new model.
 * @retval KERN_ERROR_UNSUPPORTED The file is sound, and kern_last_error() lists all that kern lacks for it.
 * @retval KERN_ERROR_ARGUMENT A pointer is NULL; or the file is unreadable, damaged, of another format or
 *   past a limit.
 * @retval KERN_ERROR_MEMORY Memory ran short.
 * @any_thread */
KERN_API kern_status kern_model_load(kern_context *ctx, const char *path, const kern_model_options *options,
                                     kern_model **model);

/** As kern_model_load(), from memory. It refuses a model whose weights are in other files.
 * @param ctx A context, or NULL for the default one.
 * @param bytes,size The file's contents, at any alignment.
 * @param options NULL for the defaults.
 * @param[out] model The new model.
 * @retval KERN_ERROR_UNSUPPORTED The file is sound, and kern_last_error() lists all that kern lacks for it.
 * @retval KERN_ERROR_ARGUMENT A pointer is NULL; or the file is unreadable, damaged, of another format or
 *   past a limit.
 * @retval KERN_ERROR_MEMORY Memory ran short.
 * @any_thread */
KERN_API kern_status kern_model_load_bytes(kern_context *ctx, const void *bytes, size_t size,
                                           const kern_model_options *options, kern_model **model);

/** Releases a model, and the descriptions of its tensors and steps. Its runners keep it alive until they go.
 * @param model A model, or NULL.
 * @destroys */
KERN_API void kern_model_destroy(kern_model *model);

/** @param model The model.
 * @param index From 0.
 * @return Its inputs in the file's order; NULL past the last. An open axis has the size that the file stores.
 * @any_thread */
KERN_API const kern_tensor_info *kern_model_input(const kern_model *model, size_t index);

/** @param model The model.
 * @param index From 0.
 * @return Its outputs in the file's order, or in that of the options; NULL past the last. Their shapes are
 *   those that the inputs' stored shapes lead to. Where only a run can tell, they are what the file stores.
 * @any_thread */
KERN_API const kern_tensor_info *kern_model_output(const kern_model *model, size_t index);

/** Since 1.3. Finds an input by its name in the signature, or else by the tensor's own.
 * @param model The model.
 * @param name The name.
 * @param[out] index As for kern_model_input(), and its place among a run's inputs.
 * @retval KERN_ERROR_ARGUMENT A pointer is NULL, or several tensors have the name. Or none has, and
 *   kern_last_error() lists the names.
 * @any_thread */
KERN_API kern_status kern_model_find_input(const kern_model *model, const char *name, size_t *index);

/** Since 1.3. As kern_model_find_input(), for an output.
 * @param model The model.
 * @param name The name.
 * @param[out] index As for kern_model_output(), and its place among a run's outputs.
 * @retval KERN_ERROR_ARGUMENT As for kern_model_find_input().
 * @any_thread */
KERN_API kern_status kern_model_find_output(const kern_model *model, const char *name, size_t *index);

/** Since 1.3.
 * @param model The model.
 * @param index From 0.
 * @return The inputs that an ONNX file has a default value for; NULL past the last. They are constants,
 * unless the options name them.
 * @any_thread */
KERN_API const kern_tensor_info *kern_model_optional_input(const kern_model *model, size_t index);

/** @param model The model, loaded with KERN_MODEL_DESCRIBE.
 * @param index From 0.
 * @return All the tensors of all a .tflite file's graphs, in order; NULL past the last.
 * @any_thread */
KERN_API const kern_tensor_info *kern_model_tensor(const kern_model *model, size_t index);

/** @param model The model.
 * @param index From 0.
 * @return The names of all the file's signatures; NULL past the last.
 * @any_thread */
KERN_API const char *kern_model_signature(const kern_model *model, size_t index);

/** @param model The model.
 * @param index From 0.
 * @return What an ONNX file says of itself; NULL past the last entry.
 * @any_thread */
KERN_API const kern_metadata *kern_model_metadata(const kern_model *model, size_t index);

/** @param model The model.
 * @return Whether a run depends on the runs before it.
 * @any_thread */
KERN_API bool kern_model_has_state(const kern_model *model);

/** Since 1.3.
 * @param model The model.
 * @param index From 0.
 * @return The tensors of its state, with the shapes that they start from; NULL past the last. Their `index`
 * is SIZE_MAX unless they are tensors of the file's main graph, as an LSTM's are and a resource variable is
 * not.
 * @any_thread */
KERN_API const kern_tensor_info *kern_model_state(const kern_model *model, size_t index);

/** @param model The model.
 * @return NULL if kern_model_run() can run it; or else why not, such as "it has state".
 * @any_thread */
KERN_API const char *kern_model_needs_runner(const kern_model *model);

/** @param model The model.
 * @return The bytes of workspace that one run needs; perhaps 0.
 * @any_thread */
KERN_API size_t kern_model_workspace_size(const kern_model *model);

/** Runs a model at its stored shapes. It allocates nothing, and leaves the inputs unchanged.
 * @param model The model.
 * @param inputs A pointer for each input. That of an empty tensor is ignored, here and among the outputs.
 * @param outputs A pointer for each output.
 * @param workspace It needs no alignment and no initial contents, and may be NULL if its size is 0.
 * @retval KERN_ERROR_ARGUMENT The model needs a runner. Or a pointer is NULL or not aligned for its type, or
 *   an output or the workspace overlaps another of the buffers. Or the inputs lead to an index that is out of
 *   range, or to an integer's division by 0 or negative power.
 * @threads Many may run a model at once, each with its own workspace and outputs. */
KERN_API kern_status kern_model_run(const kern_model *model, const void *const *inputs, void *const *outputs,
                                    void *workspace);

/* ---- Runners ---- */

typedef struct kern_runner kern_runner;
struct kern_step_info;

/** Makes a runner, which owns a workspace, the state and the outputs. It keeps its model alive, and shares
 * the packed weights with the model's other runners.
 * @param model The model.
 * @param[out] runner The new runner.
 * @retval KERN_ERROR_ARGUMENT A pointer is NULL, or the model was only described.
 * @retval KERN_ERROR_MEMORY Memory ran short.
 * @any_thread */
KERN_API kern_status kern_runner_create(const kern_model *model, kern_runner **runner);

/** Runs the model. Shapes that are new get a plan, which is kept; with those that have one, it allocates
 * nothing, whichever way its branches go. A run that fails leaves `outputs` and the state as they were.
 * @param runner The runner.
 * @param inputs One for each of the model's. An open axis takes any size, and a scalar any shape of one
 * element. They may be the last run's outputs.
 * @param[out] outputs Gets one for each of the model's. What they point to is the runner's, and lasts until
 *   its next run.
 * @retval KERN_ERROR_ARGUMENT A pointer is NULL or not aligned, or an input has another type, rank or size on
 *   a fixed axis. Or the inputs lead to shapes that do not fit or are past a limit, to an index that is out
 *   of range, to an integer's division by 0 or negative power, or to more than `max_turns`.
 * @retval KERN_ERROR_UNSUPPORTED The inputs lead to an empty tensor where kern takes none.
 * @retval KERN_ERROR_MEMORY Memory ran short.
 * @retval KERN_ERROR_CANCELLED kern_runner_cancel() was called.
 * @threads One at a time may use a runner. */
KERN_API kern_status kern_runner_run(kern_runner *runner, const kern_tensor *inputs, kern_tensor *outputs);

/** Since 1.3. What one run does besides. */
typedef struct {
  size_t struct_size;
  /** NULL, or one for each output. One that is not wanted gets NULL as its data, and the steps that lead only
   * to it are mostly left out. */
  const bool *wanted;
  /** NULL, or asked once for each wanted output that has elements, as soon as its shape is known. It returns
   * where to write that one, or NULL for the runner's own memory. The place must be aligned for the type, and
   * lie apart from the other outputs. It must lie apart from the inputs too, or start where one does. A KV
   * cache then grows in place. Inputs that are refused leave it untouched, but a run that is cancelled may
   * not. */
  void *(*place_output)(void *argument, size_t index, const kern_tensor *form, size_t bytes);
  /** NULL, or as for kern_runner_time_steps(). */
  void (*observer)(void *argument, const struct kern_step_info *step, double seconds);
  /** For those two and the next. They are called on the run's own thread, and must not use the runner, but to
   * cancel. */
  void *argument;
  /** NULL, or called once, before the run may pass about a millisecond. So short runs need not pay for a
   * timer or a signal handler that would cancel them. */
  void (*before_long_work)(void *argument);
} kern_run_options;

/** Since 1.3. As kern_runner_run(), with options.
 * @param runner,inputs,outputs As for kern_runner_run().
 * @param options NULL for none.
 * @retval KERN_ERROR_ARGUMENT As for kern_runner_run(); or an output's place is not aligned, or overlaps
 *   another tensor.
 * @retval KERN_ERROR_UNSUPPORTED,KERN_ERROR_MEMORY,KERN_ERROR_CANCELLED As for kern_runner_run().
 * @threads One at a time may use a runner. */
KERN_API kern_status kern_runner_run_with(kern_runner *runner, const kern_tensor *inputs,
                                          kern_tensor *outputs, const kern_run_options *options);

/** Since 1.3. Makes the plan for these shapes without running it, and tells the shapes of the outputs.
 * @param runner The runner.
 * @param inputs As for kern_runner_run(), but their data are not read, and may be NULL.
 * @param[out] outputs Gets one for each of the model's, without data. The shapes last until the runner is
 * next used.
 * @retval KERN_ERROR_UNSUPPORTED Values decide the model's shapes or branches, so only a run can tell.
 * @retval KERN_ERROR_ARGUMENT,KERN_ERROR_MEMORY As for kern_runner_run().
 * @threads One at a time may use a runner. */
KERN_API kern_status kern_runner_prepare(kern_runner *runner, const kern_tensor *inputs,
                                         kern_tensor *outputs);

/** Since 1.3. Makes the run that is under way fail soon, with KERN_ERROR_CANCELLED and the state as it was.
 * It does nothing to a run that starts later. A signal handler may call it.
 * @param runner A runner, or NULL.
 * @any_thread */
KERN_API void kern_runner_cancel(kern_runner *runner);

/** Sets the state to what it was when the runner was made.
 * @param runner A runner, or NULL.
 * @threads One at a time may use a runner. */
KERN_API void kern_runner_reset(kern_runner *runner);

/** Since 1.3. Shows one tensor of the state.
 * @param runner The runner.
 * @param index As for kern_model_state().
 * @param[out] state What it points to is the runner's, and lasts until the state next changes.
 * @retval KERN_ERROR_ARGUMENT A pointer is NULL, or there is no such tensor.
 * @threads One at a time may use a runner. */
KERN_API kern_status kern_runner_get_state(const kern_runner *runner, size_t index, kern_tensor *state);

/** Since 1.3. Sets one tensor of the state. A shape that does not fit the model fails the next run.
 * @param runner The runner.
 * @param index As for kern_model_state().
 * @param state It is copied. NULL for the value that the tensor starts from.
 * @retval KERN_ERROR_ARGUMENT A pointer is NULL or not aligned, there is no such tensor, or the type is
 * another.
 * @retval KERN_ERROR_MEMORY Memory ran short.
 * @threads One at a time may use a runner. */
KERN_API kern_status kern_runner_set_state(kern_runner *runner, size_t index, const kern_tensor *state);

/** Since 1.3. A runner compiles the model for open sizes, and then only binds it to each new shape. If this
 * number keeps growing, some operator needs its sizes fixed. docs/models.md lists those.
 * @param runner A runner, or NULL.
 * @return How often it has had to compile.
 * @threads One at a time may use a runner. */
KERN_API size_t kern_runner_compilations(const kern_runner *runner);

/** Releases a runner, and its outputs.
 * @param runner A runner, or NULL.
 * @destroys */
KERN_API void kern_runner_destroy(kern_runner *runner);

/* ---- The plan, for tools that show, time or tune it. It may change from release to release. ---- */

typedef struct kern_step_info {
  const char *name;               /**< such as "conv" or "copy" */
  const kern_kernel_info *kernel; /**< NULL if it only moves data */
  const kern_tensor_info *input,
      *output;                 /**< without names. A fully connected layer's are one row of pixels */
  uint64_t multiply_adds;      /**< of a convolution; else 0 */
  const kern_conv_desc *layer; /**< of a convolution of either kind, without what it points to; else NULL */
  size_t stage;                /**< the steps of a stage run in turn, a few rows at a time */
  size_t parts, bands; /**< how many threads share the stage, and in how many turns each does its part */
  /** Since 1.3. The file's operator that it came from, or the chief one of several: its type, and its name.
   * In a .tflite file, or if it has none, that is the name of its first output. */
  const char *node_type, *node_name;
  /** Since 1.3. The share of the step that its busiest thread computes, and the sum of all threads' shares.
   * That passes 1 where neighbouring threads each compute the rows that both need. */
  double largest_share, total_share;
} kern_step_info;

/** @param model The model.
 * @param index From 0.
 * @return Its steps in order, at the stored shapes, up to the first that a value decides; NULL past the last.
 * @any_thread */
KERN_API const kern_step_info *kern_model_step(const kern_model *model, size_t index);

/** Runs a model, and times each of its steps.
 * @param model,inputs,outputs,workspace As for kern_model_run().
 * @param[out] seconds For each step, the time that one thread spent in it.
 * @retval KERN_ERROR_ARGUMENT As for kern_model_run().
 * @threads Many may run a model at once, each with its own workspace and outputs. */
KERN_API kern_status kern_model_time_steps(const kern_model *model, const void *const *inputs,
                                           void *const *outputs, void *workspace, double *seconds);

/** Gets a step that has run, and the time that one thread spent in it. `step` lasts until the runner plans
 * again. */
typedef void (*kern_step_observer)(void *argument, const kern_step_info *step, double seconds);

/** As kern_runner_run(), and tells of each step.
 * @param runner,inputs,outputs As for kern_runner_run().
 * @param observer Is called in the steps' order, on this thread. It must not use the runner.
 * @param argument For the observer.
 * @retval KERN_ERROR_ARGUMENT,KERN_ERROR_UNSUPPORTED,KERN_ERROR_MEMORY As for kern_runner_run().
 * @threads One at a time may use a runner. */
KERN_API kern_status kern_runner_time_steps(kern_runner *runner, const kern_tensor *inputs,
                                            kern_tensor *outputs, kern_step_observer observer,
                                            void *argument);

#ifdef __cplusplus
}
#endif
#endif
