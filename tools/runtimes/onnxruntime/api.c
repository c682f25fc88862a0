/* The library's entry points, and the table of members that they lead to. */
#include "runtimes/onnxruntime/objects.h"

/* OrtApi only grows at its end. So programs that were built for a later version get this table too, with room
 * for the members that it may add. */
#define VERSION_STRING "1.32.0"
enum { NEWEST_VERSION = KERN_NEWEST_ONNXRUNTIME, MEMBER_ROOM = 1024 };

typedef void member(void);

/* These stand for members of any type. In the C calling conventions the caller cleans up, so a function may
 * ignore arguments, and its caller a result. */
static OrtStatus *ignore(const void *object) {
  return object ? NULL : INVALID("the object of a setting is NULL");
}
static uint64_t zero(void) { return 0; }
static OrtStatus *lack(const char *name) {
  return FAILURE(ORT_NOT_IMPLEMENTED, "%s is not implemented in kern", name);
}
static OrtStatus *lack_later_member(void) { return lack("A member of OrtApi from after version 24"); }

#define HAS(name, parameters)
#define GIVES(type, name, parameters)
#define IGNORES(name)
#define ZERO(name)
#define LACKS(name)                                                                                          \
  static OrtStatus *lack_##name(void) { return lack(#name); }
#include "runtimes/onnxruntime/members.inc"
#undef HAS
#undef GIVES
#undef IGNORES
#undef ZERO
#undef LACKS

#define HAS(name, parameters) (member *)(name),
#define GIVES(type, name, parameters) (member *)(name),
#define IGNORES(name) (member *)ignore,
#define ZERO(name) (member *)zero,
#define LACKS(name) (member *)lack_##name,
static member *members[MEMBER_ROOM] = {
#include "runtimes/onnxruntime/members.inc"
};

__attribute__((constructor)) static void fill_room(void) {
  for (size_t i = MEMBER_ROOM - 1; members[i] == NULL; i--) members[i] = (member *)lack_later_member;
}

static const void *get_api(uint32_t version) {
  return version >= 1 && version <= NEWEST_VERSION ? (const void *)members : NULL;
}

static const char *get_version_string(void) { return VERSION_STRING; }

const char *GetBuildInfoString(void) {
  return "ORT Build Info: kern, in place of ONNX Runtime " VERSION_STRING;
}

typedef struct {
  const void *(*GetApi)(uint32_t version);
  const char *(*GetVersionString)(void);
} OrtApiBase;

#pragma GCC visibility push(default)
const OrtApiBase *OrtGetApiBase(void);
OrtStatus *OrtSessionOptionsAppendExecutionProvider_CPU(OrtSessionOptions *options, int uses_arena);
#pragma GCC visibility pop

const OrtApiBase *OrtGetApiBase(void) {
  static const OrtApiBase base = {get_api, get_version_string};
  return &base;
}

OrtStatus *OrtSessionOptionsAppendExecutionProvider_CPU(OrtSessionOptions *options, int uses_arena) {
  (void)uses_arena;
  return ignore(options);
}
