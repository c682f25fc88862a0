#include "testkit/buffer.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static _Noreturn void out_of_memory(double bytes) {
  fprintf(stderr, "kern: out of memory: %.0f bytes are needed\n", bytes);
  exit(EXIT_FAILURE);
}

void *checked_calloc(size_t count, size_t size) {
  void *memory = calloc(count ? count : 1, size);
  if (memory == NULL) out_of_memory((double)count * (double)size);
  return memory;
}

buffer buffer_create(size_t bytes, placement place) {
  buffer b = {.bytes = bytes};
  if (place == PLACE_ALIGNED || place == PLACE_LIKE_MALLOC) {
    b.base = checked_calloc(bytes + 128, 1);
    b.data = (char *)b.base + (64 - (uintptr_t)b.base % 64) + (place == PLACE_LIKE_MALLOC ? 16 : 0);
    return b;
  }
  const size_t page = (size_t)sysconf(_SC_PAGESIZE), usable = (bytes + page - 1) / page * page;
  b.mapped_bytes = usable + 2 * page;
  b.base = mmap(NULL, b.mapped_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (b.base == MAP_FAILED ||
      (usable && mprotect((char *)b.base + page, usable, PROT_READ | PROT_WRITE) != 0))
    out_of_memory((double)bytes);
  b.data = (char *)b.base + page + (place == PLACE_BEFORE_GUARD ? usable - bytes : 0);
  return b;
}

buffer tensor_create(size_t rows, size_t length, size_t stride, size_t element_size, placement place) {
  return buffer_create(((rows - 1) * (stride ? stride : length) + length) * element_size, place);
}

FILE *checked_memory_stream(char *text, size_t capacity) {
  text[0] = text[capacity - 1] = '\0';
  FILE *stream = fmemopen(text, capacity - 1, "w");
  if (stream == NULL) out_of_memory(BUFSIZ);
  return stream;
}

bool buffer_evict(const buffer *b) {
#if defined(__x86_64__)
  for (size_t at = 0; at < b->bytes; at += 64) __builtin_ia32_clflush((const char *)b->data + at);
  __builtin_ia32_mfence();
  return true;
#elif defined(__aarch64__)
  for (size_t at = 0; at < b->bytes; at += 64)
    __asm__ volatile("dc civac, %0" : : "r"((const char *)b->data + at));
  __asm__ volatile("dsb sy" : : : "memory");
  return true;
#else
  (void)b;
  return false;
#endif
}

void buffer_destroy(buffer *b) {
  if (b->mapped_bytes)
    munmap(b->base, b->mapped_bytes);
  else
    free(b->base);
  memset(b, 0, sizeof *b);
}
