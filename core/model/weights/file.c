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

/* Through a pointer to the pointer. */
static kern_status copy_if_in_file(copier *c, void *place, size_t bytes) {
  const void *data = *(const void **)place;
  if (data == NULL || !overlaps(data, 1, c->file, c->file_bytes)) return KERN_OK;
  if (bytes <= c->most_copied) return arena_copy(c->memory, data, bytes, place);
  c->left_bytes += bytes;
  return KERN_OK;
}

/* Its scales may be the data of a tensor that no node reads any more. */
static kern_status copy_tensor_parts(void *argument, tensor *t) {
  scale_list *scales = &t->scales;
  if (t->data) TRY(copy_if_in_file(argument, (void *)&t->data, byte_count(t)));
  TRY(copy_if_in_file(argument, (void *)&scales->values, scales->count * sizeof *scales->values));
  return copy_if_in_file(argument, (void *)&scales->zero_points, scales->count * sizeof *scales->zero_points);
}

/* Once most weights are packed, the file would mostly hold what nothing reads. */
kern_status copy_out_of_file(network *net, const void *file, size_t file_bytes, bool *needs_file) {
  enum { SMALL_SHARE = 16 };
  copier c = {&net->constants, file, file_bytes, .most_copied = SMALL_BYTES};
  if (needs_file) {
    TRY(visit_tensors(net, copy_tensor_parts, &c));
    *needs_file = c.left_bytes > file_bytes / SMALL_SHARE;
    if (*needs_file) return KERN_OK;
  }
  c.most_copied = SIZE_MAX;
  return visit_tensors(net, copy_tensor_parts, &c);
}
