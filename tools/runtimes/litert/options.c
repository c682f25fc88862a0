/* An interpreter's options, and delegates. kern does all the work itself, so of a delegate it takes only the
 * number of threads that XNNPACK was to have. */
#include "runtimes/litert/objects.h"

#include <stdlib.h>

/* Each is its number of threads, as a place in this array. So they can be told from other libraries'
 * delegates. */
enum { MOST_THREADS = 1024 };
struct TfLiteDelegate {
  char unused;
};
static TfLiteDelegate delegates[MOST_THREADS + 1];

bool is_own_delegate(const TfLiteDelegate *delegate) {
  return (uintptr_t)delegate - (uintptr_t)delegates < sizeof delegates;
}

TfLiteXNNPackDelegateOptions TfLiteXNNPackDelegateOptionsDefault(void) {
  return (TfLiteXNNPackDelegateOptions){0};
}

TfLiteDelegate *TfLiteXNNPackDelegateCreate(const TfLiteXNNPackDelegateOptions *options) {
  const int32_t threads = options ? options->num_threads : 0;
  return &delegates[threads < 0 ? 0 : threads > MOST_THREADS ? MOST_THREADS : threads];
}

void TfLiteXNNPackDelegateDelete(TfLiteDelegate *delegate) { (void)delegate; }

TfLiteInterpreterOptions *TfLiteInterpreterOptionsCreate(void) {
  return calloc(1, sizeof(TfLiteInterpreterOptions));
}

TfLiteInterpreterOptions *TfLiteInterpreterOptionsCopy(const TfLiteInterpreterOptions *from) {
  TfLiteInterpreterOptions *copy = from ? TfLiteInterpreterOptionsCreate() : NULL;
  if (copy) *copy = *from;
  return copy;
}

void TfLiteInterpreterOptionsDelete(TfLiteInterpreterOptions *options) { free(options); }

void TfLiteInterpreterOptionsSetNumThreads(TfLiteInterpreterOptions *options, int32_t count) {
  if (options) options->threads = count;
}

void TfLiteInterpreterOptionsSetErrorReporter(TfLiteInterpreterOptions *options, TfLiteErrorReporter *report,
                                              void *user_data) {
  if (options) options->reporter = (reporter){report, user_data};
}

TfLiteStatus TfLiteInterpreterOptionsEnableCancellation(TfLiteInterpreterOptions *options, bool enable) {
  if (options) options->can_cancel = enable;
  return options ? kTfLiteOk : kTfLiteError;
}

void TfLiteInterpreterOptionsAddDelegate(TfLiteInterpreterOptions *options, TfLiteDelegate *delegate) {
  if (options && is_own_delegate(delegate)) options->delegate_threads = (int32_t)(delegate - delegates);
}

void TfLiteInterpreterOptionsSetUseNNAPI(TfLiteInterpreterOptions *options, bool enable) {
  (void)options, (void)enable;
}

void TfLiteInterpreterOptionsSetEnableDelegateFallback(TfLiteInterpreterOptions *options, bool enable) {
  (void)options, (void)enable;
}

void TfLiteInterpreterOptionsAddBuiltinOp(TfLiteInterpreterOptions *options, int op, const void *registration,
                                          int32_t min_version, int32_t max_version) {
  (void)op, (void)registration, (void)min_version, (void)max_version;
  if (options) options->replaces_builtin = true;
}

/* A model that needs the operator is refused when it loads, unless kern has it. */
void TfLiteInterpreterOptionsAddCustomOp(TfLiteInterpreterOptions *options, const char *name,
                                         const void *registration, int32_t min_version, int32_t max_version) {
  (void)options, (void)name, (void)registration, (void)min_version, (void)max_version;
}
