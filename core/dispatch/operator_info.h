/* What dispatch must know of an operator. The table of them is handed in from operators/table.c. */
#pragma once

#include <kern/plugin.h>

/* Which fields of a shape its entries in a tuning file give. */
typedef enum { NOT_TUNED, TUNED_BY_CHANNELS, TUNED_BY_LAYER } tuning_key;

typedef struct {
  kern_operator op;
  const char *name;       /* NULL ends the table */
  size_t function_offset; /* of its function in a kern_kernel */
  uint32_t types;         /* that it has; with none, a kernel's `types` are ignored */
  tuning_key key;
} operator_info;

/* NULL for an operator of a later release. */
static inline const operator_info *find_operator(const operator_info *operators, kern_operator op) {
  while (operators->name && operators->op != op) operators++;
  return operators->name ? operators : NULL;
}
