#include "dispatch/tuning.h"

#include "base/memory.h"
#include "machine/files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FORMAT_VERSION = 1, MAX_WORDS = 8, SHORTEST_ENTRY = sizeof "pointwise 1 1 k" - 1 };

typedef struct {
  tuning *result;
  const operator_info *operators;
  char problem[160];
  enum { AT_VERSION, AT_CPU, AT_ENTRIES, AT_END } stage;
} parser;

/* Reads a positive number that ends at `terminator`, and returns what follows; NULL if there is none. */
static const char *read_number(const char *text, char terminator, uint32_t *value) {
  const size_t digits = strspn(text, "0123456789");
  if (digits == 0 || digits > 9 || text[digits] != terminator) return NULL;
  *value = (uint32_t)strtoul(text, NULL, 10);
  return *value ? text + digits + 1 : NULL;
}

static bool read_pair(const char *text, uint32_t *height, uint32_t *width) {
  text = read_number(text, 'x', height);
  return text && read_number(text, '\0', width);
}

static bool read_type(const char *text, kern_type *type) {
  static const char *const names[] = {[KERN_TYPE_F32] = "f32", [KERN_TYPE_S8] = "s8", [KERN_TYPE_U8] = "u8"};
  for (*type = KERN_TYPE_F32; *type <= KERN_TYPE_U8; (*type)++)
    if (strcmp(text, names[*type]) == 0) return true;
  return false;
}

static bool read_channels(char **words, kern_shape *key) {
  uint32_t inputs = 0, outputs = 0;
  const bool is_read = read_number(words[0], '\0', &inputs) && read_number(words[1], '\0', &outputs);
  key->input_channels = inputs;
  key->output_channels = outputs;
  return is_read;
}

static bool read_layer(char **words, kern_shape *key) {
  return read_type(words[0], &key->type) && read_channels(words + 1, key) &&
         read_pair(words[3], &key->kernel_height, &key->kernel_width) &&
         read_pair(words[4], &key->stride_height, &key->stride_width) &&
         read_pair(words[5], &key->dilation_height, &key->dilation_width);
}

/* The parse_ functions return NULL, or what is wrong with the line. */
static const char *parse_entry(parser *p, char **words, size_t count) {
  tuning *t = p->result;
  const operator_info *op = p->operators;
  while (op->name && strcmp(op->name, words[0]) != 0) op++;
  if (op->key == NOT_TUNED) { /* a later release may have written it */
    if (count == 1) return "expected an operator's entry, or \"end\"";
    if (t->skipped++ == 0) t->skipped_example = words[0];
    return NULL;
  }
  kern_shape key = {.op = op->op};
  const bool is_layer = op->key == TUNED_BY_LAYER;
  if (is_layer ? count == 8 && read_layer(words + 1, &key) : count == 4 && read_channels(words + 1, &key)) {
    t->entries[t->count++] = (tuning_entry){key, words[count - 1]};
    return NULL;
  }
  snprintf(p->problem, sizeof p->problem, "expected \"%s %s KERNEL\", such as \"%s %s NAME\"", op->name,
           is_layer ? "TYPE INPUTS OUTPUTS TAPS STRIDE DILATION" : "INPUTS OUTPUTS", op->name,
           is_layer ? "f32 32 32 3x3 1x1 1x1" : "32 64");
  return p->problem;
}

static const char *parse_words(parser *p, char **words, size_t count) {
  uint32_t version = 0;
  switch (p->stage) {
  case AT_VERSION:
    if (count != 2 || strcmp(words[0], "kern-tuning") != 0 || !read_number(words[1], '\0', &version))
      return "expected \"kern-tuning 1\"";
    p->stage = AT_CPU;
    return version == FORMAT_VERSION ? NULL
                                     : "the format's version is newer than this kern, which reads version 1";
  case AT_CPU:
    if (count != 2 || strcmp(words[0], "cpu") != 0) return "expected \"cpu ID\"";
    p->result->cpu = words[1];
    p->stage = AT_ENTRIES;
    return NULL;
  case AT_ENTRIES:
    if (count > 1 || strcmp(words[0], "end") != 0) return parse_entry(p, words, count);
    p->stage = AT_END;
    return NULL;
  case AT_END:
    break;
  }
  return "there is text after \"end\"";
}

static const char *parse_line(parser *p, char *line, size_t length) {
  if (memchr(line, '\0', length)) return "it holds a NUL byte; the file must be text in UTF-8, not UTF-16";
  line[length] = '\0';
  line[strcspn(line, "#")] = '\0';
  for (char *space = line; (space = strstr(space, "\xC2\xA0")) != NULL;) memset(space, ' ', 2); /* no-break */
  for (const char *c = line; *c; c++)
    if ((*c < ' ' || *c > '~') && *c != '\t')
      return "it holds a character other than printable ASCII outside a comment";
  char *words[MAX_WORDS + 1], *rest = NULL;
  size_t count = 0;
  while (count <= MAX_WORDS && (words[count] = strtok_r(count ? NULL : line, " \t", &rest)) != NULL) count++;
  return count ? parse_words(p, words, count) : NULL;
}

static kern_status parse(const char *path, const operator_info *operators, tuning *t, size_t size) {
  t->entries = allocate(size / SHORTEST_ENTRY + 1, sizeof *t->entries, "the tuning entries");
  if (t->entries == NULL) return KERN_ERROR_MEMORY;
  parser p = {t, operators, .stage = AT_VERSION};
  size_t number = 0;
  for (size_t at = strncmp(t->text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0; at < size;) {
    number++;
    size_t end = at;
    while (end < size && t->text[end] != '\n' && t->text[end] != '\r') end++;
    const size_t next = end == size ? size : end + 1 + (t->text[end] == '\r' && t->text[end + 1] == '\n');
    const char *problem = parse_line(&p, t->text + at, end - at);
    if (problem) return REFUSE("tuning_file %.256s, line %zu: %s", path, number, problem);
    at = next;
  }
  if (p.stage == AT_END) return KERN_OK;
  return REFUSE("tuning_file %.256s, line %zu: the file is %s", path, number + 1,
                p.stage == AT_VERSION ? "empty; expected \"kern-tuning 1\"" : "cut short; expected \"end\"");
}

kern_status tuning_read(const char *path, const operator_info *operators, tuning *t) {
  size_t size = 0;
  TRY(failed_in(read_whole_file(path, KERN_MAX_TUNING_BYTES, &t->text, &size), "tuning_file %.256s", path));
  return parse(path, operators, t, size);
}

void tuning_release(tuning *t) {
  free(t->entries);
  free(t->text);
}

const char *tuning_lookup(const tuning *t, const kern_shape *shape) {
  for (size_t i = t->count; i-- > 0;) { /* a later line overrides an earlier one */
    const kern_shape *key = &t->entries[i].key;
    if (key->op == shape->op && key->type == shape->type && key->input_channels == shape->input_channels &&
        key->output_channels == shape->output_channels && key->kernel_height == shape->kernel_height &&
        key->kernel_width == shape->kernel_width && key->stride_height == shape->stride_height &&
        key->stride_width == shape->stride_width && key->dilation_height == shape->dilation_height &&
        key->dilation_width == shape->dilation_width)
      return t->entries[i].kernel;
  }
  return NULL;
}
