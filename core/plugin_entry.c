#include "plugin_entry.h"

#include "validate.h"

#include <stdio.h>
#include <string.h>

enum { MAX_KERNELS = 1024 };

bool is_valid_name(const char *name, size_t capacity) {
  if (name == NULL || strnlen(name, capacity) == capacity) return false;
  const size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-");
  return length > 0 && name[length] == '\0';
}

bool is_known_operator(kern_operator op) { return op >= KERN_OPERATOR_RMAX && op <= KERN_OPERATOR_POINTWISE; }

kern_kernel plugin_entry_kernel(const kern_plugin *entry, size_t index) {
  kern_kernel kernel = {0};
  memcpy(&kernel, entry->kernels[index], min_size(entry->kernels[index]->struct_size, sizeof kernel));
  return kernel;
}

static bool has_function(const kern_kernel *kernel) {
  switch (kernel->op) {
  case KERN_OPERATOR_RMAX:
    return kernel->rmax != NULL;
  case KERN_OPERATOR_WINDOW:
    return kernel->window != NULL;
  case KERN_OPERATOR_REQUANTIZE:
    return kernel->requantize != NULL;
  case KERN_OPERATOR_DWCONV:
    return kernel->dwconv != NULL;
  case KERN_OPERATOR_POINTWISE:
    return kernel->pointwise != NULL;
  }
  return true; /* a newer operator, which is left out later */
}

static const char *kernel_problem(const kern_plugin *entry, size_t index) {
  if (entry->kernels[index] == NULL) return "is NULL";
  if (entry->kernels[index]->struct_size < offsetof(kern_kernel, pointwise))
    return "has too small a struct_size";
  const kern_kernel kernel = plugin_entry_kernel(entry, index);
  if (!is_valid_name(kernel.name, MAX_KERNEL_NAME)) return "has no valid name";
  if (kernel.op == 0) return "names no operator";
  if (!has_function(&kernel)) return "lacks the function of its operator";
  if ((kernel.op == KERN_OPERATOR_DWCONV || kernel.op == KERN_OPERATOR_REQUANTIZE) && kernel.types == 0)
    return "takes no types";
  if ((kernel.pack == NULL) != (kernel.packed_size == NULL)) return "has only one of pack and packed_size";
  for (size_t earlier = 0; earlier < index; earlier++)
    if (strcmp(entry->kernels[earlier]->name, kernel.name) == 0) return "has a duplicate name";
  return NULL;
}

bool plugin_entry_check(const kern_plugin *entry, char *problem, size_t capacity) {
  if (entry->kernels == NULL || entry->kernel_count < 1 || entry->kernel_count > MAX_KERNELS) {
    snprintf(problem, capacity, "malformed kernel list: it must hold 1..%d kernels", MAX_KERNELS);
    return false;
  }
  for (size_t i = 0; i < entry->kernel_count; i++) {
    const char *fault = kernel_problem(entry, i);
    if (fault == NULL) continue;
    snprintf(problem, capacity, "malformed kernel list: kernel %zu %s", i, fault);
    return false;
  }
  return true;
}
