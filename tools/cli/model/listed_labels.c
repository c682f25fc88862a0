#include "cli/model/listed_labels.h"

#include "cli/fail.h"
#include "testkit/buffer.h"

#include <cjson/cJSON.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SPACES " \t\r\n"
#define DIGITS "0123456789"

_Noreturn static void refuse(const char *cause) {
  fatal("the labels in the model's metadata cannot be read: %s; give --labels", cause);
}

/* ---- Python's spelling has single quotes, more escapes, and bare numbers as keys ---- */

/* `at` follows a backslash. Returns the escape's last character. */
static const char *copy_escape(const char *at, FILE *to) {
  char digits[9] = "";
  const size_t count = *at == 'x' ? 2 : *at == 'U' ? 8 : 0;
  if (count == 0 || strspn(at + 1, DIGITS "abcdefABCDEF") < count) {
    fprintf(to, *at == '\'' ? "%c" : "\\%c", *at);
    return at;
  }
  const unsigned long code = strtoul(memcpy(digits, at + 1, count), NULL, 16);
  if (code > 0xFFFF) fprintf(to, "\\u%04lx", 0xD7C0 + (code >> 10));
  fprintf(to, "\\u%04lx", code > 0xFFFF ? 0xDC00 + (code & 0x3FF) : code);
  return at + count;
}

/* Copies the string that starts at `at`, in double quotes. Returns its last character. */
static const char *copy_quoted(const char *at, FILE *to) {
  const char quote = *at;
  fputc('"', to);
  while (at[1] && *++at != quote)
    if (*at == '\\' && at[1])
      at = copy_escape(at + 1, to);
    else
      fprintf(to, *at == '"' ? "\\%c" : "%c", *at);
  fputc('"', to);
  return at;
}

/* Numbers become strings. NULL if it is neither. */
static cJSON *parse_json_or_python(const char *text) {
  char *json = NULL;
  size_t size = 0;
  FILE *to = open_memstream(&json, &size);
  for (const char *at = text; to && *at; at++) {
    const int length = (int)strspn(at, DIGITS "-.");
    if (*at == '"' || *at == '\'')
      at = copy_quoted(at, to);
    else if (length)
      at += fprintf(to, "\"%.*s\"", length, at) - 3;
    else if (*at != ',' || !strchr("])}", at[1 + strspn(at + 1, SPACES)]))
      fputc(*at == '(' ? '[' : *at == ')' ? ']' : *at, to);
  }
  if (to == NULL || fclose(to) != 0) fatal("out of memory");
  cJSON *parsed = cJSON_ParseWithOpts(json, NULL, true);
  free(json);
  return parsed;
}

/* ---- Lists and dicts ---- */

/* A label may well start with a bracket, as "[PAD]" does. */
static bool starts_as_list(const char *text) {
  text += strspn(text, SPACES);
  if (*text != '[' && *text != '{') return false;
  const char *first = text + 1 + strspn(text + 1, SPACES), *end = text + strcspn(text, "]}");
  const bool starts_with_string = (*first == '"' || *first == '\'') && first[1] != '\n',
             holds_all = *end && end[1 + strspn(end + 1, SPACES)] == '\0' && strchr(text, ',');
  return starts_with_string || holds_all || (*text == '{' && isdigit((unsigned char)text[1]));
}

static size_t number_of(const cJSON *item, size_t place) {
  if (item->string == NULL) return place;
  const size_t digits = strspn(item->string, DIGITS);
  if (digits == 0 || item->string[digits] || strtoul(item->string, NULL, 10) >= MOST_NUMBERED_LABELS)
    refuse("a key is no class's number");
  return strtoul(item->string, NULL, 10);
}

/* `bytes` is the length of its text, which the labels cannot outgrow. */
static label_list labels_in_list(const cJSON *list, size_t bytes) {
  label_list labels = {.text = checked_calloc(bytes + 1, 1)};
  size_t place = 0;
  for (const cJSON *item = list->child; item; item = item->next) {
    const size_t number = number_of(item, place++);
    if (number >= labels.count) labels.count = number + 1;
  }
  labels.names = checked_calloc(labels.count + 1, sizeof *labels.names);
  char *end = labels.text;
  place = 0;
  for (const cJSON *item = list->child; item; item = item->next) {
    const char **name = &labels.names[number_of(item, place++)];
    if (cJSON_IsNull(item)) continue;
    if (!cJSON_IsString(item)) refuse("one of them is no text");
    if (*name) refuse("a class has two");
    *name = end;
    end = stpcpy(end, item->valuestring) + 1;
  }
  return labels;
}

/* ---- Commas ---- */

/* Ends the label that starts at `name`, and takes off its quotes. Within those, a doubled one stands for
 * itself. Returns where the next label starts, or NULL. */
static char *end_label(char *name) {
  const char quote = *name;
  char *at = name + strcspn(name, ","), *end = at;
  if (quote == '"' || (quote == '\'' && strchr(name + 1, quote))) {
    for (at = name + 1, end = name; *at != quote || *++at == quote; *end++ = *at++)
      if (*at == '\0') refuse("a quote is not closed");
    at += strspn(at, SPACES);
    if (*at && *at != ',') refuse("a closing quote is not followed by a comma");
  } else {
    while (end > name && strchr(SPACES, end[-1])) end--;
  }
  char *next = *at && at[1 + strspn(at + 1, SPACES)] ? at + 1 : NULL;
  *end = '\0';
  return next;
}

static label_list labels_between_commas(char *text) {
  label_list labels = {text, checked_calloc(strlen(text) + 1, sizeof(char *)), 0};
  for (char *at = *text ? text : NULL; at; at = end_label(at)) {
    at += strspn(at, SPACES);
    labels.names[labels.count++] = at;
  }
  return labels;
}

label_list parse_labels(const char *text) {
  const size_t bytes = strlen(text);
  cJSON *list = parse_json_or_python(text);
  const bool is_list = cJSON_IsArray(list) || cJSON_IsObject(list);
  const label_list labels = is_list ? labels_in_list(list, bytes) : (label_list){0};
  cJSON_Delete(list);
  if (is_list) return labels;
  if (starts_as_list(text)) refuse("they are no whole list or dict, in JSON or in Python");
  char *copy = memcpy(checked_calloc(bytes + 1, 1), text, bytes);
  return strchr(copy, '\n') ? labels_in_lines("the model's metadata", copy, bytes)
                            : labels_between_commas(copy);
}
