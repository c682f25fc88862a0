/* Models with an input and LiteRT's results for it: the small ones in the tree, and the trained ones beside
 * it. */
#pragma once

#include "support/support.h"
#include "testkit/model_buffers.h"

#define FIXTURE_MODEL(type) MODEL_FIXTURE_FOLDER "/every-layer-" type

/* Each takes the model's folder. */
kern_model *load_model(const char *folder, kern_context *ctx, size_t flags);
char *read_model_file(const char *folder, size_t *size);
/* Between guard pages, with the folder's input. */
model_buffers *buffers_with_input(const char *folder, const kern_model *model);
void read_npy(const char *folder, const char *name, const kern_tensor_info *t, void *data);
void assert_same_outputs(const model_buffers *a, const model_buffers *b);
/* The buffers and their model. */
void release_model(model_buffers *b);
/* Skips the test, loudly, if they are absent. */
void require_trained_models(void);
