/* The names of a model's classes. */
#pragma once

#include <stddef.h>

typedef struct {
  char *text;
  const char **names; /* by class; NULL where a numbered file has none */
  size_t count;
} label_list;

enum { MOST_LABEL_BYTES = 64 << 20, MOST_NUMBERED_LABELS = 1 << 24 };

/* It takes over the text, which has a zero after its `size` bytes. */
label_list labels_in_lines(const char *path, char *text, size_t size);
/* One to a line, in order or each after its number. Fails with a message that names the file. */
label_list read_labels(const char *path);
void release_labels(label_list *labels);

/* The names for an output with so many classes, or NULL if the list is not for it. */
const char *const *labels_for(const label_list *labels, size_t classes);
/* The same list from its second name on, if the first is a background. It must not be released. */
label_list without_background(label_list labels);
