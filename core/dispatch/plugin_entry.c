#include "dispatch/plugin_entry.h"

#include "base/sizes.h"

#include <stdio.h>
#include <string.h>

enum { MAX_KERNELS = 1024 };

bool is_valid_name(const char *name, size_t capacity) {
  if (name == NULL || strnlen(name, capacity) == capacity) return false;
  const size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-");
  return length > 0 && name[length] == '\0';
}

kern_plugin plugin_in_this_layout(const kern_plugin *entry) {
  kern_plugin copy = {0};
  memcpy(&copy, entry, min_size(entry->struct_size, sizeof copy));
  return copy;
}

kern_kernel kernel_in_this_layout(const kern_kernel *kernel) {
  kern_kernel copy = {0};
  memcpy(&copy, kernel, min_size(kernel->struct_size, sizeof copy));
  return copy;
}

static bool has_function(const kern_kernel *kernel, const operator_info *op) {
  void (*function)(void) = NULL;
  memcpy(&function, (const char *)kernel + op->function_offset, sizeof function);
  return function != NULL || (op->op == KERN_OPERATOR_DWCONV && kernel->select_dwconv);
}

static bool names_kernel(const kern_plugin *entry, size_t count, const char *name) {
  for (size_t i = 0; i < count; i++)
    if (strcmp(entry->kernels[i]->name, name) == 0) return true;
  return false;
}

static const char *kernel_problem(const kern_plugin *entry, const operator_info *operators, size_t index) {
  if (entry->kernels[index] == NULL) return "is NULL";
  if (entry->kernels[index]->struct_size < offsetof(kern_kernel, declines))
    return "has too small a struct_size";
  const kern_kernel kernel = kernel_in_this_layout(entry->kernels[index]);
  const operator_info *op = find_operator(operators, kernel.op);
  if (!is_valid_name(kernel.name, MAX_KERNEL_NAME)) return "has no valid name";
  if (kernel.op == 0) return "names no operator";
  if (op && !has_function(&kernel, op)) return "lacks the function of its operator";
  if (op && op->types && kernel.types == 0) return "takes no types";
  if ((kernel.pack == NULL) != (kernel.packed_size == NULL)) return "has only one of pack and packed_size";
  if ((kernel.enter == NULL) != (kernel.leave == NULL)) return "has only one of enter and leave";
  return names_kernel(entry, index, kernel.name) ? "has a duplicate name" : NULL;
}

static const char *alias_problem(const kern_plugin *entry, size_t index) {
  const kern_alias *alias = &entry->aliases[index];
  if (!is_valid_name(alias->name, MAX_KERNEL_NAME)) return "has no valid name";
  if (names_kernel(entry, entry->kernel_count, alias->name)) return "has a kernel's name";
  for (size_t i = 0; i < entry->kernel_count; i++)
    if (entry->kernels[i] == alias->kernel) return NULL;
  return "is for a kernel that is not in the list";
}

bool plugin_entry_check(const kern_plugin *entry, const operator_info *operators, char *problem,
                        size_t capacity) {
  if (entry->kernels == NULL || entry->kernel_count < 1 || entry->kernel_count > MAX_KERNELS ||
      entry->alias_count > (entry->aliases ? MAX_KERNELS : 0)) {
    snprintf(problem, capacity, "malformed kernel list: it must hold 1..%d kernels, and no more aliases",
             MAX_KERNELS);
    return false;
  }
  for (size_t i = 0; i < entry->kernel_count + entry->alias_count; i++) {
    const bool is_alias = i >= entry->kernel_count;
    const size_t index = is_alias ? i - entry->kernel_count : i;
    const char *fault = is_alias ? alias_problem(entry, index) : kernel_problem(entry, operators, index);
    if (fault == NULL) continue;
    snprintf(problem, capacity, "malformed kernel list: %s %zu %s", is_alias ? "alias" : "kernel", index,
             fault);
    return false;
  }
  return true;
}
