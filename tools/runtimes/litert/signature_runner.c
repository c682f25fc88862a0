/* A signature runner gives names to the inputs and outputs of one of the interpreter's graphs. */
#include "runtimes/litert/objects.h"

#include <stdlib.h>
#include <string.h>

struct TfLiteSignatureRunner {
  graph *graph;
  signature_info signature;
};

int32_t TfLiteInterpreterGetSignatureCount(const TfLiteInterpreter *interpreter) {
  int32_t count = 0;
  while (TfLiteInterpreterGetSignatureKey(interpreter, count)) count++;
  return count;
}

const char *TfLiteInterpreterGetSignatureKey(const TfLiteInterpreter *interpreter, int32_t place) {
  return interpreter && place >= 0 ? kern_model_signature(interpreter->file.catalogue, (size_t)place) : NULL;
}

static kern_status open_signature(TfLiteInterpreter *interpreter, const char *key,
                                  TfLiteSignatureRunner *runner) {
  if (runner == NULL) return OUT_OF_MEMORY;
  if (key == NULL) return REFUSE("the signature's key is NULL");
  TRY(read_signature(&interpreter->file, key, &runner->signature));
  return open_graph(interpreter, runner->signature.graph, key, &runner->graph);
}

TfLiteSignatureRunner *TfLiteInterpreterGetSignatureRunner(const TfLiteInterpreter *interpreter,
                                                           const char *key) {
  if (interpreter == NULL) return NULL;
  TfLiteSignatureRunner *runner = calloc(1, sizeof *runner);
  const kern_status status = open_signature((TfLiteInterpreter *)interpreter, key, runner);
  if (reported(interpreter->options.reporter, status) == kTfLiteOk) return runner;
  TfLiteSignatureRunnerDelete(runner);
  return NULL;
}

void TfLiteSignatureRunnerDelete(TfLiteSignatureRunner *runner) {
  if (runner) kern_model_destroy(runner->signature.description);
  free(runner);
}

size_t TfLiteSignatureRunnerGetInputCount(const TfLiteSignatureRunner *runner) {
  return runner ? runner->signature.inputs.count : 0;
}

size_t TfLiteSignatureRunnerGetOutputCount(const TfLiteSignatureRunner *runner) {
  return runner ? runner->signature.outputs.count : 0;
}

static const char *name_at(const signature_side *side, int32_t place) {
  return place >= 0 && (size_t)place < side->count ? side->tensors[place]->signature_name : NULL;
}

const char *TfLiteSignatureRunnerGetInputName(const TfLiteSignatureRunner *runner, int32_t place) {
  return runner ? name_at(&runner->signature.inputs, place) : NULL;
}

const char *TfLiteSignatureRunnerGetOutputName(const TfLiteSignatureRunner *runner, int32_t place) {
  return runner ? name_at(&runner->signature.outputs, place) : NULL;
}

/* Its index in the file; or SIZE_MAX, which it reports. */
static size_t index_of_name(const TfLiteSignatureRunner *runner, const signature_side *side,
                            const char *name) {
  for (size_t i = 0; name && i < side->count; i++)
    if (strcmp(side->tensors[i]->signature_name, name) == 0) return side->tensors[i]->index;
  reported(runner->graph->owner->options.reporter,
           REFUSE("the signature has no %s \"%.128s\"",
                  side == &runner->signature.inputs ? "input" : "output", name ? name : ""));
  return SIZE_MAX;
}

TfLiteTensor *TfLiteSignatureRunnerGetInputTensor(TfLiteSignatureRunner *runner, const char *name) {
  const size_t index = runner ? index_of_name(runner, &runner->signature.inputs, name) : SIZE_MAX;
  return index == SIZE_MAX ? NULL : show_tensor(runner->graph, index);
}

const TfLiteTensor *TfLiteSignatureRunnerGetOutputTensor(const TfLiteSignatureRunner *runner,
                                                         const char *name) {
  const size_t index = runner ? index_of_name(runner, &runner->signature.outputs, name) : SIZE_MAX;
  return index == SIZE_MAX ? NULL : show_tensor(runner->graph, index);
}

TfLiteStatus TfLiteSignatureRunnerResizeInputTensor(TfLiteSignatureRunner *runner, const char *name,
                                                    const int *dims, int32_t rank) {
  const size_t index = runner ? index_of_name(runner, &runner->signature.inputs, name) : SIZE_MAX;
  if (index == SIZE_MAX) return kTfLiteError;
  return resize_graph_input(runner->graph, find_held(&runner->graph->subgraph->inputs, index), dims, rank,
                            true);
}

TfLiteStatus TfLiteSignatureRunnerAllocateTensors(TfLiteSignatureRunner *runner) {
  return runner ? allocate_graph(runner->graph) : kTfLiteError;
}

TfLiteStatus TfLiteSignatureRunnerInvoke(TfLiteSignatureRunner *runner) {
  return runner ? invoke_graph(runner->graph) : kTfLiteError;
}

TfLiteStatus TfLiteSignatureRunnerCancel(TfLiteSignatureRunner *runner) {
  return TfLiteInterpreterCancel(runner ? runner->graph->owner : NULL);
}
