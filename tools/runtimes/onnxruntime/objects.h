/* The members' prototypes, and the insides of the objects that several files use. */
#pragma once

#include "runtimes/onnxruntime/types.h"
#include "runtimes/shared/blocks.h"
#include "runtimes/shared/failure.h"
#include "runtimes/shared/models.h"
#include "runtimes/shared/shown_shapes.h"
#include "runtimes/shared/stop_flag.h"

#define HAS(name, parameters) OrtStatus *name parameters;
#define GIVES(type, name, parameters) type name parameters;
#define IGNORES(name)
#define LACKS(name)
#define ZERO(name)
#include "runtimes/onnxruntime/members.inc"

/* ---- status.c. NULL is success ---- */

extern OrtStatus memory_shortage; /* which needs no memory */
static inline OrtStatus *out_of_memory(void) { return &memory_shortage; }

/* NULL if memory is short. */
__attribute__((cold, format(printf, 2, 3))) OrtStatus *format_status(OrtErrorCode code, const char *format,
                                                                     ...);
static inline OrtStatus *or_out_of_memory(OrtStatus *status) { return status ? status : out_of_memory(); }
#define FAILURE(...) or_out_of_memory(format_status(__VA_ARGS__))

/* With failure_text(). */
static inline OrtStatus *status_of(kern_status status) {
  const OrtErrorCode code = status == KERN_ERROR_ARGUMENT      ? ORT_INVALID_ARGUMENT
                            : status == KERN_ERROR_UNSUPPORTED ? ORT_NOT_IMPLEMENTED
                                                               : ORT_FAIL;
  return status == KERN_OK ? NULL : FAILURE(code, "%s", failure_text());
}

#define INVALID(...) FAILURE(ORT_INVALID_ARGUMENT, __VA_ARGS__)
#define CHECK(call)                                                                                          \
  do {                                                                                                       \
    OrtStatus *const checked = (call);                                                                       \
    if (checked) return checked;                                                                             \
  } while (0)
#define NEED(pointer)                                                                                        \
  do {                                                                                                       \
    if ((pointer) == NULL) return INVALID("%s: " #pointer " is NULL", __func__);                             \
  } while (0)
/* The whole of a member that tells one thing about an object. */
#define ANSWER(object, place, answer)                                                                        \
  NEED(object);                                                                                              \
  NEED(place);                                                                                               \
  *(place) = (answer);                                                                                       \
  return NULL

/* ---- environment.c ---- */

struct OrtEnv {
  bool has_threads; /* for the sessions that are to have none of their own */
  kern_context *ctx;
};
static inline size_t thread_count(int asked) { return asked > 0 ? (size_t)asked : KERN_THREADS_AUTO; }

/* ---- memory.c ---- */

const OrtMemoryInfo *cpu_memory(void);
/* Stores a copy of `size` bytes, in new memory, through the pointer to a pointer. */
OrtStatus *give_copy(const void *object, size_t size, void *made);
/* Through the pointer to a pointer, which gets NULL for no bytes. */
OrtStatus *allocate_with(OrtAllocator *allocator, size_t bytes, void *memory);
OrtStatus *copy_text(OrtAllocator *allocator, const char *text, char **copy);

/* ---- options.c ---- */

typedef struct entry {
  struct entry *next;
  const char *value;
  char key[]; /* and then the value */
} entry;

struct OrtSessionOptions {
  int threads;
  bool is_exact, shares_threads;
  entry *entries;
  kern_named_size *named_sizes;
  size_t named_size_count;
};

struct OrtRunOptions {
  stop_flag stop;
  entry *entries;
  char *tag;
};

/* ---- type_info.c ---- */

struct OrtTensorTypeAndShapeInfo {
  kern_type type;
  shown_shape shape;
};

ONNXTensorElementDataType onnx_type(kern_type type);
OrtStatus *read_onnx_type(ONNXTensorElementDataType given, kern_type *type);
/* It has copies of the axes' names. */
OrtStatus *create_type_info(OrtTensorTypeAndShapeInfo form, OrtTypeInfo **made);

/* ---- value.c ---- */

struct OrtValue {
  atomic_size_t references; /* the caller's, and those of bindings */
  kern_tensor tensor;       /* its shape is the next member */
  size_t shape[KERN_MAX_RANK];
  int64_t sizes[KERN_MAX_RANK];
  /* At most one of these owns the data. */
  block *block;
  OrtAllocator *allocator;
};

/* Around the form's data, which it does not own yet. NULL if memory is short. */
OrtValue *create_value(const kern_tensor *form);
static inline OrtValue *share_value(const OrtValue *value) {
  OrtValue *shared = (OrtValue *)value;
  atomic_fetch_add(&shared->references, 1);
  return shared;
}

/* ---- session.c ---- */

/* The model as it is loaded for some of its optional inputs. */
typedef struct variant {
  kern_model *model;
  size_t fed_count, *fed; /* their places, in rising order */
  kern_runner **idle;     /* as many as there ever were runs at once */
  size_t idle_count, idle_room;
  struct variant *next;
} variant;

struct OrtSession {
  atomic_size_t references; /* the caller's, and those of its metadata, bindings and runs in the background */
  kern_model *model;        /* without optional inputs */
  size_t input_count, output_count;
  spares *spares;

  /* To load it again. The bytes are kept only if it has optional inputs. */
  kern_context *ctx;
  OrtSessionOptions *options;
  char *path;
  void *bytes;
  size_t size;
  int64_t change_time;

  atomic_size_t run_count;
  pthread_mutex_t lock; /* for the rest */
  variant *variants;
  shown_shape *output_shapes; /* NULL until they are asked for */
};

static inline OrtSession *share_session(const OrtSession *session) {
  OrtSession *shared = (OrtSession *)session;
  atomic_fetch_add(&shared->references, 1);
  return shared;
}
/* A runner for one run that feeds those optional inputs. It goes back to its variant afterwards. */
OrtStatus *borrow_runner(OrtSession *session, const size_t *fed, size_t fed_count, variant **owner,
                         kern_runner **runner);
void return_runner(OrtSession *session, variant *owner, kern_runner *runner);

/* ---- run.c ---- */

/* In the list; or SIZE_MAX. The search starts with a guess. */
size_t place_of_name(const OrtSession *session, tensor_list *list, const char *name, size_t guess);

#undef HAS
#undef GIVES
#undef IGNORES
#undef LACKS
#undef ZERO
