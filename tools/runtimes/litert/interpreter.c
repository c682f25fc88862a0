/* The interpreter, and the calls on the file's first graph. */
#include "runtimes/litert/objects.h"
#include "runtimes/shared/models.h"

#include <stdlib.h>

static void list_indices(const held_list *list, int *indices) {
  for (size_t i = 0; i < list->count; i++) indices[i] = (int)list->items[i].stored->index;
}

static kern_status load(TfLiteInterpreter *interpreter) {
  const TfLiteInterpreterOptions *options = &interpreter->options;
  if (options->replaces_builtin)
    return FAIL(KERN_ERROR_UNSUPPORTED, "kern cannot run another implementation of a built-in operator");
  const int32_t threads =
      options->delegate_threads > options->threads ? options->delegate_threads : options->threads;
  graph *first = NULL;
  TRY(context_with_threads(threads > 1 ? (size_t)threads : 1, &interpreter->file.ctx));
  TRY(open_graph(interpreter, 0, NULL, &first));
  list_indices(&first->subgraph->inputs, interpreter->input_indices);
  list_indices(&first->subgraph->outputs, interpreter->output_indices);
  announce_model(interpreter->model->path, interpreter->model->size);
  return KERN_OK;
}

TfLiteInterpreter *TfLiteInterpreterCreate(const TfLiteModel *model,
                                           const TfLiteInterpreterOptions *options) {
  if (model == NULL) return NULL; /* its own failure has been reported */
  TfLiteInterpreterOptions own = options ? *options : (TfLiteInterpreterOptions){0};
  if (own.reporter.report == NULL) own.reporter = model->reporter;
  TfLiteInterpreter *interpreter = malloc(sizeof *interpreter);
  if (interpreter) {
    *interpreter = (TfLiteInterpreter){(TfLiteModel *)model,
                                       own,
                                       {model->bytes, model->size, .catalogue = model->catalogue},
                                       .stop = LOWERED_FLAG};
    interpreter->model->references++;
  }
  if (reported(own.reporter, interpreter ? load(interpreter) : OUT_OF_MEMORY) == kTfLiteOk)
    return interpreter;
  TfLiteInterpreterDelete(interpreter);
  return NULL;
}

void TfLiteInterpreterDelete(TfLiteInterpreter *interpreter) {
  if (interpreter == NULL) return;
  for (graph *g; (g = interpreter->graphs) != NULL; destroy_graph(g)) interpreter->graphs = g->next;
  kern_context_destroy(interpreter->file.ctx);
  TfLiteModelDelete(interpreter->model);
  free(interpreter);
}

/* After a delegate's error the interpreter is as it was, so programs go on without it. */
TfLiteStatus TfLiteInterpreterModifyGraphWithDelegate(const TfLiteInterpreter *interpreter,
                                                      TfLiteDelegate *delegate) {
  return interpreter == NULL ? kTfLiteError : is_own_delegate(delegate) ? kTfLiteOk : kTfLiteDelegateError;
}

/* ---- Tensors. Without an interpreter, each list is empty ---- */

static const subgraph *first_graph(const TfLiteInterpreter *interpreter) {
  static const subgraph empty;
  return interpreter ? interpreter->graphs->subgraph : &empty;
}

static held_tensor *held_at(const held_list *list, int32_t place) {
  return place >= 0 && (size_t)place < list->count ? &list->items[place] : NULL;
}

static int32_t index_at(const held_list *list, int32_t place) {
  return held_at(list, place) ? (int32_t)held_at(list, place)->stored->index : -1;
}

int32_t TfLiteInterpreterGetInputTensorCount(const TfLiteInterpreter *interpreter) {
  return (int32_t)first_graph(interpreter)->inputs.count;
}

int32_t TfLiteInterpreterGetOutputTensorCount(const TfLiteInterpreter *interpreter) {
  return (int32_t)first_graph(interpreter)->outputs.count;
}

int32_t TfLiteInterpreterGetVariableTensorCount(const TfLiteInterpreter *interpreter) {
  return (int32_t)first_graph(interpreter)->variables.count;
}

const int *TfLiteInterpreterInputTensorIndices(const TfLiteInterpreter *interpreter) {
  return interpreter ? interpreter->input_indices : NULL;
}

const int *TfLiteInterpreterOutputTensorIndices(const TfLiteInterpreter *interpreter) {
  return interpreter ? interpreter->output_indices : NULL;
}

int32_t TfLiteInterpreterGetInputTensorIndex(const TfLiteInterpreter *interpreter, int32_t place) {
  return index_at(&first_graph(interpreter)->inputs, place);
}

int32_t TfLiteInterpreterGetOutputTensorIndex(const TfLiteInterpreter *interpreter, int32_t place) {
  return index_at(&first_graph(interpreter)->outputs, place);
}

TfLiteTensor *TfLiteInterpreterGetTensor(const TfLiteInterpreter *interpreter, int index) {
  return interpreter && index >= 0 ? show_tensor(interpreter->graphs, (size_t)index) : NULL;
}

TfLiteTensor *TfLiteInterpreterGetInputTensor(const TfLiteInterpreter *interpreter, int32_t place) {
  return TfLiteInterpreterGetTensor(interpreter, TfLiteInterpreterGetInputTensorIndex(interpreter, place));
}

const TfLiteTensor *TfLiteInterpreterGetOutputTensor(const TfLiteInterpreter *interpreter, int32_t place) {
  return TfLiteInterpreterGetTensor(interpreter, TfLiteInterpreterGetOutputTensorIndex(interpreter, place));
}

TfLiteTensor *TfLiteInterpreterGetVariableTensor(const TfLiteInterpreter *interpreter, int32_t place) {
  return TfLiteInterpreterGetTensor(interpreter, index_at(&first_graph(interpreter)->variables, place));
}

/* ---- Running ---- */

TfLiteStatus TfLiteInterpreterResizeInputTensor(TfLiteInterpreter *interpreter, int32_t place,
                                                const int *dims, int32_t rank) {
  held_tensor *input = held_at(&first_graph(interpreter)->inputs, place);
  return interpreter ? resize_graph_input(interpreter->graphs, input, dims, rank, false) : kTfLiteError;
}

TfLiteStatus TfLiteInterpreterAllocateTensors(TfLiteInterpreter *interpreter) {
  return interpreter ? allocate_graph(interpreter->graphs) : kTfLiteError;
}

TfLiteStatus TfLiteInterpreterInvoke(TfLiteInterpreter *interpreter) {
  return interpreter ? invoke_graph(interpreter->graphs) : kTfLiteError;
}

TfLiteStatus TfLiteInterpreterCancel(const TfLiteInterpreter *interpreter) {
  if (interpreter == NULL || !interpreter->options.can_cancel) return kTfLiteError;
  set_flag((stop_flag *)&interpreter->stop, true);
  return kTfLiteOk;
}

TfLiteStatus TfLiteInterpreterResetVariableTensors(TfLiteInterpreter *interpreter) {
  if (interpreter) reset_variables(interpreter->graphs->subgraph);
  return interpreter ? kTfLiteOk : kTfLiteError;
}
