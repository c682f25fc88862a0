/* Allocators, and descriptions of memory. All of it is the CPU's. */
#include "runtimes/onnxruntime/objects.h"

#include <stdlib.h>
#include <string.h>

#define CPU_NAME "Cpu"

struct OrtMemoryInfo {
  OrtAllocatorType allocator_type;
  OrtMemType memory_type;
};

const OrtMemoryInfo *cpu_memory(void) {
  static const OrtMemoryInfo memory = {OrtDeviceAllocator, OrtMemTypeDefault};
  return &memory;
}

OrtStatus *give_copy(const void *object, size_t size, void *made) {
  if (made == NULL) return INVALID("the place for a new object is NULL");
  void *copy = malloc(size);
  if (copy == NULL) return out_of_memory();
  *(void **)made = memcpy(copy, object, size);
  return NULL;
}

OrtStatus *CreateCpuMemoryInfo(OrtAllocatorType allocator_type, OrtMemType memory_type,
                               OrtMemoryInfo **made) {
  return give_copy(&(OrtMemoryInfo){allocator_type, memory_type}, sizeof **made, (void *)made);
}

OrtStatus *CreateMemoryInfo(const char *name, OrtAllocatorType allocator_type, int id, OrtMemType memory_type,
                            OrtMemoryInfo **made) {
  (void)id;
  NEED(name);
  if (strcmp(name, CPU_NAME) != 0)
    return INVALID("kern has no device \"%.128s\", only \"" CPU_NAME "\"", name);
  return CreateCpuMemoryInfo(allocator_type, memory_type, made);
}

void ReleaseMemoryInfo(OrtMemoryInfo *memory) { free(memory); }

OrtStatus *CompareMemoryInfo(const OrtMemoryInfo *a, const OrtMemoryInfo *b, int *difference) {
  NEED(a);
  ANSWER(b, difference, a->allocator_type == b->allocator_type && a->memory_type == b->memory_type ? 0 : -1);
}

OrtStatus *MemoryInfoGetName(const OrtMemoryInfo *memory, const char **name) {
  ANSWER(memory, name, CPU_NAME);
}
OrtStatus *MemoryInfoGetId(const OrtMemoryInfo *memory, int *id) { ANSWER(memory, id, 0); }
OrtStatus *MemoryInfoGetMemType(const OrtMemoryInfo *memory, OrtMemType *type) {
  ANSWER(memory, type, memory->memory_type);
}
OrtStatus *MemoryInfoGetType(const OrtMemoryInfo *memory, OrtAllocatorType *type) {
  ANSWER(memory, type, memory->allocator_type);
}

void MemoryInfoGetDeviceType(const OrtMemoryInfo *memory, OrtMemoryInfoDeviceType *type) {
  (void)memory;
  if (type) *type = OrtMemoryInfoDeviceType_CPU;
}

/* ---- Allocators ---- */

static void *allocate_aligned(OrtAllocator *self, size_t bytes) {
  enum { LINE = 64 };
  (void)self;
  void *memory = NULL;
  return bytes > 0 && posix_memalign(&memory, LINE, bytes) == 0 ? memory : NULL;
}

static void release(OrtAllocator *self, void *memory) { (void)self, free(memory); }
static const OrtMemoryInfo *memory_of(const OrtAllocator *self) { return (void)self, cpu_memory(); }

enum { VERSION_WITH_RESERVE = 18 };
static OrtAllocator own_allocator = {VERSION_WITH_RESERVE, allocate_aligned, release, memory_of,
                                     allocate_aligned};

OrtStatus *GetAllocatorWithDefaultOptions(OrtAllocator **allocator) {
  NEED(allocator);
  *allocator = &own_allocator;
  return NULL;
}

OrtStatus *CreateAllocator(const OrtSession *session, const OrtMemoryInfo *memory, OrtAllocator **allocator) {
  NEED(session);
  ANSWER(memory, allocator, &own_allocator);
}

OrtStatus *allocate_with(OrtAllocator *allocator, size_t bytes, void *memory) {
  if (allocator == NULL || memory == NULL)
    return INVALID("the allocator or the place for its memory is NULL");
  void *made = bytes ? allocator->Alloc(allocator, bytes) : NULL;
  if (bytes && made == NULL) return out_of_memory();
  *(void **)memory = made;
  return NULL;
}

OrtStatus *copy_text(OrtAllocator *allocator, const char *text, char **copy) {
  CHECK(allocate_with(allocator, strlen(text) + 1, (void *)copy));
  memcpy(*copy, text, strlen(text) + 1);
  return NULL;
}

OrtStatus *AllocatorAlloc(OrtAllocator *allocator, size_t bytes, void **memory) {
  return allocate_with(allocator, bytes, (void *)memory);
}

OrtStatus *AllocatorFree(OrtAllocator *allocator, void *memory) {
  NEED(allocator);
  allocator->Free(allocator, memory);
  return NULL;
}

OrtStatus *AllocatorGetInfo(const OrtAllocator *allocator, const OrtMemoryInfo **memory) {
  ANSWER(allocator, memory, allocator->Info(allocator));
}
