/** @file
 * Whole models: loads a .tflite file and runs it. Valid as C99 and C++11. docs/models.md says what loads.
 *
 * A model is immutable, keeps its context alive, and needs neither the file nor the bytes after loading. Many
 * threads may run it at once, each with its own workspace. */
#ifndef KERN_MODEL_H
#define KERN_MODEL_H

#include "kern.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Limits. Past them a model is refused while it loads. */
#define KERN_MAX_MODEL_BYTES INT32_MAX /**< the file, and the workspace */
#define KERN_MAX_MODEL_OPERATORS (1 << 14)
#define KERN_MAX_MODEL_TENSORS (1 << 16)
#define KERN_MAX_MODEL_EDGES 256 /**< inputs, and outputs */
#define KERN_MAX_RANK 8
#define KERN_MAX_TENSOR_ELEMENTS (1 << 28)

typedef enum {
  /** Quantized layers give the bits of LiteRT 2.4's reference kernels, instead of using the fastest rounding.
   */
  KERN_MODEL_EXACT = 1
} kern_model_flag;

typedef struct {
  size_t struct_size;
  size_t flags; /**< of kern_model_flag */
} kern_model_options;

/** A dense tensor. An 8-bit element q stands for (q - zero_point) * scale. */
typedef struct {
  const char *name;
  kern_type type;
  size_t rank;
  const size_t *shape;
  size_t bytes;
  float scale; /**< 0 for F32 */
  int32_t zero_point;

  /** Since 1.2, and only for a model's inputs and outputs. */
  size_t index;       /**< among the file's tensors */
  uint32_t open_axes; /**< bit i is set if the file leaves the size of axis i open */
  /** What the file's metadata says of a picture: a value p from 0 to 255 stands for (p - mean) / deviation.
   * The count is 0 if it says nothing, 1 for all channels alike, or else one for each. */
  size_t normalization_count;
  const float *means, *deviations;
} kern_tensor_info;

typedef struct kern_model kern_model;

/** Reads a .tflite file, and plans its run.
 * @param ctx A context, or NULL for the default one.
 * @param path The file.
 * @param options NULL for the defaults.
 * @param[out] model The new model.
 * @retval KERN_ERROR_UNSUPPORTED The file is sound, and kern_last_error() lists all that kern lacks for
 *   it.
 * @retval KERN_ERROR_ARGUMENT A pointer is NULL; or the file is unreadable, damaged, of another format or
 *   past a limit.
 * @retval KERN_ERROR_MEMORY Memory ran short.
 * @any_thread */
KERN_API kern_status kern_model_load(kern_context *ctx, const char *path, const kern_model_options *options,
                                     kern_model **model);

/** As kern_model_load(), from memory.
 * @param ctx A context, or NULL for the default one.
 * @param bytes,size The file's contents, at any alignment.
 * @param options NULL for the defaults.
 * @param[out] model The new model.
 * @retval KERN_ERROR_UNSUPPORTED The file is sound, and kern_last_error() lists all that kern lacks for
 *   it.
 * @retval KERN_ERROR_ARGUMENT A pointer is NULL; or the file is unreadable, damaged, of another format or
 *   past a limit.
 * @retval KERN_ERROR_MEMORY Memory ran short.
 * @any_thread */
KERN_API kern_status kern_model_load_bytes(kern_context *ctx, const void *bytes, size_t size,
                                           const kern_model_options *options, kern_model **model);

/** Releases a model, and the descriptions of its tensors and steps.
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
 * @return Its outputs in the file's order; NULL past the last. An open axis has the size that the file
 * stores.
 * @any_thread */
KERN_API const kern_tensor_info *kern_model_output(const kern_model *model, size_t index);

/** @param model The model.
 * @return The bytes of workspace that one run needs; perhaps 0.
 * @any_thread */
KERN_API size_t kern_model_workspace_size(const kern_model *model);

/** Runs a model. It allocates nothing, and leaves the inputs unchanged.
 * @param model The model.
 * @param inputs A pointer for each input. That of an empty tensor is ignored, here and among the outputs.
 * @param outputs A pointer for each output.
 * @param workspace It needs no alignment and no initial contents, and may be NULL if its size is 0.
 * @retval KERN_ERROR_ARGUMENT A pointer is NULL or not aligned for its floats, or an output or the
 *   workspace overlaps another of the buffers.
 * @threads Many may run a model at once, each with its own workspace and outputs. */
KERN_API kern_status kern_model_run(const kern_model *model, const void *const *inputs, void *const *outputs,
                                    void *workspace);

/* ---- The plan, for tools that show, time or tune it. It may change from release to release. ---- */

typedef struct {
  const char *name;               /**< such as "conv" or "copy" */
  const kern_kernel_info *kernel; /**< NULL if it only moves data */
  const kern_tensor_info *input,
      *output;                 /**< without names. A fully connected layer's are one row of pixels */
  uint64_t multiply_adds;      /**< of a convolution; else 0 */
  const kern_conv_desc *layer; /**< of a convolution of either kind, without what it points to; else NULL */
  size_t stage;                /**< the steps of a stage run in turn, a few rows at a time */
  size_t parts, bands; /**< how many threads share the stage, and in how many turns each does its part */
} kern_step_info;

/** @param model The model.
 * @param index From 0.
 * @return Its steps in order; NULL past the last.
 * @any_thread */
KERN_API const kern_step_info *kern_model_step(const kern_model *model, size_t index);

/** Runs a model, and times each of its steps.
 * @param model,inputs,outputs,workspace As for kern_model_run().
 * @param[out] seconds For each step, the time that one thread spent in it.
 * @retval KERN_ERROR_ARGUMENT As for kern_model_run().
 * @threads Many may run a model at once, each with its own workspace and outputs. */
KERN_API kern_status kern_model_time_steps(const kern_model *model, const void *const *inputs,
                                           void *const *outputs, void *workspace, double *seconds);

#ifdef __cplusplus
}
#endif
#endif
