#include "model/weights/file.h"

#include "base/error.h"

/* A copy starts at a cache line, which is worth having for the small constants that are read over and over.
 */
enum { SMALL_BYTES = 16 << 10 };

typedef struct {
  arena *memory;
  const void *file;
  size_t file_bytes, most_copied;
  uint64_t left_bytes;
} copier;

static kern_status copy_if_in_file(void *argument, tensor *t) {
  copier *c = argument;
  if (t->data == NULL || !overlaps(t->data, 1, c->file, c->file_bytes)) return KERN_OK;
  if (byte_count(t) <= c->most_copied) return arena_copy(c->memory, t->data, byte_count(t), (void *)&t->data);
  c->left_bytes += byte_count(t);
  return KERN_OK;
}

/* Once most weights are packed, the file would mostly hold what nothing reads. */
kern_status copy_out_of_file(network *net, const void *file, size_t file_bytes, bool *needs_file) {
  enum { SMALL_SHARE = 16 };
  copier c = {&net->constants, file, file_bytes, .most_copied = SMALL_BYTES};
  if (needs_file) {
    TRY(visit_tensors(net, copy_if_in_file, &c));
    *needs_file = c.left_bytes > file_bytes / SMALL_SHARE;
    if (*needs_file) return KERN_OK;
  }
  c.most_copied = SIZE_MAX;
  return visit_tensors(net, copy_if_in_file, &c);
}
