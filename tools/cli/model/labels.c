#include "cli/model/labels.h"

#include "cli/fail.h"
#include "cli/read_file.h"
#include "testkit/buffer.h"

#include <stdlib.h>
#include <string.h>

static void split_lines(label_list *labels) {
  static const char byte_order_mark[] = "\xEF\xBB\xBF";
  char *at = labels->text + (strncmp(labels->text, byte_order_mark, 3) == 0 ? 3 : 0), *last = at + strlen(at);
  while (last > at && strchr(" \t\r\n", last[-1])) *--last = '\0'; /* blank lines at the end are no labels */
  while (*at) {
    char *line = at + strspn(at, " \t"), *end = line + strcspn(line, "\r\n");
    at = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
    while (end > line && (end[-1] == ' ' || end[-1] == '\t')) end--;
    *end = '\0';
    labels->names[labels->count++] = line;
  }
}

/* What follows the number in "2 fox", "2: fox" or "2,fox"; NULL for any other line. */
static const char *name_after_number(const char *line) {
  const char *end = line + strspn(line, "0123456789"), *name = end + strspn(end, " \t:,");
  return end > line && name > end && *name ? name : NULL;
}

/* 0 unless every line that is not blank is numbered. */
static size_t count_by_numbers(const char *path, const label_list *lines) {
  size_t count = 0;
  for (size_t i = 0; i < lines->count; i++)
    if (lines->names[i][0] && name_after_number(lines->names[i]) == NULL) return 0;
  for (size_t i = 0; i < lines->count; i++) {
    const unsigned long number = strtoul(lines->names[i], NULL, 10);
    if (number >= MOST_NUMBERED_LABELS)
      fatal("%s, line %zu: the number must be below %d", path, i + 1, MOST_NUMBERED_LABELS);
    if (number >= count) count = number + 1;
  }
  return count;
}

/* If every line starts with a number, they go by those. */
static void order_by_numbers(const char *path, label_list *labels) {
  const size_t count = count_by_numbers(path, labels);
  if (count == 0) return;
  const char **names = checked_calloc(count, sizeof *names);
  for (size_t i = 0; i < labels->count; i++) {
    const size_t number = strtoul(labels->names[i], NULL, 10);
    if (labels->names[i][0] == '\0') continue;
    if (names[number]) fatal("%s, line %zu: class %zu has a label already", path, i + 1, number);
    names[number] = name_after_number(labels->names[i]);
  }
  free((void *)labels->names);
  labels->names = names;
  labels->count = count;
}

label_list labels_in_lines(const char *path, char *text, size_t size) {
  if (strlen(text) != size) fatal("%s holds a NUL byte; it must be text in UTF-8, not UTF-16", path);
  label_list labels = {text, checked_calloc(size + 1, sizeof(char *)), 0};
  split_lines(&labels);
  return labels;
}

label_list read_labels(const char *path) {
  size_t size = 0;
  char *text = read_file(path, MOST_LABEL_BYTES, &size);
  label_list labels = labels_in_lines(path, text, size);
  order_by_numbers(path, &labels);
  return labels;
}

void release_labels(label_list *labels) {
  free(labels->text);
  free((void *)labels->names);
}

static bool is_background(const char *name) {
  return name && (strcasestr(name, "background") || strcmp(name, "dummy") == 0 || strcmp(name, "???") == 0);
}

/* Lists often have a background class that the model lacks. Any other extra line leaves it unknown which to
 * drop. */
const char *const *labels_for(const label_list *labels, size_t classes) {
  if (labels->count == classes) return labels->names;
  if (labels->count != classes + 1) return NULL;
  return is_background(labels->names[0])         ? labels->names + 1
         : is_background(labels->names[classes]) ? labels->names
                                                 : NULL;
}

label_list without_background(label_list labels) {
  if (labels.count && is_background(labels.names[0])) labels.names++, labels.count--;
  return labels;
}
