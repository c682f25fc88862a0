/* A TfLiteTensor mirrors one of a subgraph's held tensors. An inner tensor has only what the file stores of
 * it. */
#include "runtimes/litert/objects.h"

#include <stdlib.h>
#include <string.h>

typedef struct shown_tensor {
  TfLiteTensor shown; /* first, so that the API's pointer is one to this */
  graph *graph;
  size_t index;
  const held_tensor *held; /* or NULL */
  bool is_output;
  int dims[1 + KERN_MAX_RANK], dims_signature[1 + KERN_MAX_RANK], zero_points[2];
  struct {
    int count;
    float scale;
  } scales;
  TfLiteAffineQuantization affine;
  struct shown_tensor *next;
} shown_tensor;

/* In the order of TfLiteType, and as the files' schema has them. */
static const char *const type_names[] = {"NOTYPE",  "FLOAT32", "INT32",      "UINT8",     "INT64",
                                         "STRING",  "BOOL",    "INT16",      "COMPLEX64", "INT8",
                                         "FLOAT16", "FLOAT64", "COMPLEX128", "UINT64",    "RESOURCE",
                                         "VARIANT", "UINT32",  "UINT16",     "INT4",      "BFLOAT16"};
enum { TYPE_COUNT = sizeof type_names / sizeof *type_names };

const char *TfLiteTypeGetName(TfLiteType type) {
  return (unsigned)type < TYPE_COUNT ? type_names[type] : "Unknown type";
}

static TfLiteType type_named(const char *name) {
  for (int type = 0; type < TYPE_COUNT; type++)
    if (strcmp(name, type_names[type]) == 0) return (TfLiteType)type;
  return kTfLiteNoType;
}

static void write_dims(int *array, size_t rank, const size_t *shape, uint32_t open_axes) {
  array[0] = (int)rank;
  for (size_t axis = 0; axis < rank; axis++) array[1 + axis] = open_axes >> axis & 1 ? -1 : (int)shape[axis];
}

static void refresh(shown_tensor *t) {
  if (t->held == NULL) return;
  write_dims(t->dims, t->held->rank, t->held->shape, 0);
  t->shown.bytes = t->held->bytes;
  t->shown.data = t->held->memory ? t->held->memory->data : NULL;
}

void refresh_tensors(const graph *g) {
  for (shown_tensor *t = g->tensors; t; t = t->next) refresh(t);
}

static void describe(shown_tensor *t, const kern_tensor_info *stored) {
  write_dims(t->dims, stored->rank, stored->shape, 0);
  write_dims(t->dims_signature, stored->open_axes ? stored->rank : 0, stored->shape, stored->open_axes);
  t->shown = (TfLiteTensor){type_named(stored->stored_type),
                            .dims = t->dims,
                            .params = {stored->scale, stored->zero_point},
                            .allocation_type = t->held ? kTfLiteArenaRw : kTfLiteMemNone,
                            .bytes = stored->bytes,
                            .name = stored->name,
                            .buffer_handle = -1,
                            .dims_signature = t->dims_signature};
  if (stored->scale_count != 1) return;
  t->scales.count = t->zero_points[0] = 1;
  t->scales.scale = stored->scale, t->zero_points[1] = stored->zero_point;
  t->affine = (TfLiteAffineQuantization){&t->scales, t->zero_points, (int32_t)stored->scale_axis};
  t->shown.quantization.type = kTfLiteAffineQuantization, t->shown.quantization.params = &t->affine;
}

static kern_status add_tensor(graph *g, size_t index) {
  subgraph *s = g->subgraph;
  const kern_tensor_info *stored = stored_tensor(s->file->catalogue, s->graph, index);
  if (stored == NULL || stored->rank > KERN_MAX_RANK)
    return REFUSE("the graph has no tensor %zd", (ssize_t)index);
  held_tensor *input = find_held(&s->inputs, index), *variable = find_held(&s->variables, index);
  if (variable) TRY(show_variable(s, variable));
  shown_tensor *t = malloc(sizeof *t);
  if (t == NULL) return OUT_OF_MEMORY;
  *t = (shown_tensor){.graph = g, index, input ? input : variable, .next = g->tensors};
  if (t->held == NULL) t->is_output = (t->held = find_held(&s->outputs, index)) != NULL;
  describe(t, stored);
  t->shown.is_variable = variable != NULL;
  refresh(g->tensors = t);
  return KERN_OK;
}

/* An output's shape may have waited until someone wants it. */
static const TfLiteTensor *settled(const TfLiteTensor *tensor) {
  const shown_tensor *t = (const shown_tensor *)tensor;
  if (t->is_output && t->graph->subgraph->needs_trial) {
    find_output_shapes(t->graph->subgraph);
    refresh_tensors(t->graph);
  }
  return tensor;
}

TfLiteTensor *show_tensor(graph *g, size_t index) {
  shown_tensor *t = g->tensors;
  while (t && t->index != index) t = t->next;
  const kern_status status = t ? KERN_OK : add_tensor(g, index);
  if (status != KERN_OK) return reported(g->owner->options.reporter, status), NULL;
  return (TfLiteTensor *)settled(&(t ? t : g->tensors)->shown);
}

void destroy_tensors(graph *g) {
  for (shown_tensor *t; (t = g->tensors) != NULL; free(t)) g->tensors = t->next;
}

TfLiteType TfLiteTensorType(const TfLiteTensor *tensor) { return tensor ? tensor->type : kTfLiteNoType; }
const char *TfLiteTensorName(const TfLiteTensor *tensor) { return tensor ? tensor->name : NULL; }
int32_t TfLiteTensorNumDims(const TfLiteTensor *tensor) { return tensor ? settled(tensor)->dims[0] : -1; }
size_t TfLiteTensorByteSize(const TfLiteTensor *tensor) { return tensor ? settled(tensor)->bytes : 0; }
void *TfLiteTensorData(const TfLiteTensor *tensor) { return tensor ? settled(tensor)->data : NULL; }

int32_t TfLiteTensorDim(const TfLiteTensor *tensor, int32_t axis) {
  return axis >= 0 && axis < TfLiteTensorNumDims(tensor) ? tensor->dims[1 + axis] : -1;
}

TfLiteQuantizationParams TfLiteTensorQuantizationParams(const TfLiteTensor *tensor) {
  return tensor ? tensor->params : (TfLiteQuantizationParams){0};
}

static kern_status check_copy(const shown_tensor *t, const void *buffer, size_t size) {
  const TfLiteTensor *shown = settled(&t->shown);
  if (t->held == NULL) return REFUSE("tensor \"%.128s\" is inside the model, and has no data", shown->name);
  if (shown->data == NULL) return REFUSE("the tensors must be allocated first");
  if (size != shown->bytes)
    return REFUSE("the buffer has %zu bytes, but tensor \"%.128s\" has %zu", size, shown->name, shown->bytes);
  return buffer || size == 0 ? KERN_OK : REFUSE("the buffer is NULL");
}

static TfLiteStatus checked_copy(const TfLiteTensor *tensor, const void *buffer, size_t size) {
  const shown_tensor *t = (const shown_tensor *)tensor;
  return t ? reported(t->graph->owner->options.reporter, check_copy(t, buffer, size)) : kTfLiteError;
}

TfLiteStatus TfLiteTensorCopyFromBuffer(TfLiteTensor *tensor, const void *data, size_t size) {
  const TfLiteStatus status = checked_copy(tensor, data, size);
  if (status == kTfLiteOk && size) memmove(tensor->data, data, size);
  return status;
}

TfLiteStatus TfLiteTensorCopyToBuffer(const TfLiteTensor *tensor, void *data, size_t size) {
  const TfLiteStatus status = checked_copy(tensor, data, size);
  if (status == kTfLiteOk && size) memmove(data, tensor->data, size);
  return status;
}
