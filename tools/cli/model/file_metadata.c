#include "cli/model/file_metadata.h"

#include "cli/fail.h"
#include "cli/options.h"
#include "testkit/buffer.h"

#include <cjson/cJSON.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zip.h>

/* A model still runs without its labels, so a failure is only reported. */
static label_list packed_labels(const char *model_path, const char *name) {
  zip_t *archive = zip_open(model_path, ZIP_RDONLY, NULL);
  zip_stat_t entry;
  zip_file_t *file = archive && zip_stat(archive, name, 0, &entry) == 0 && entry.size < MOST_LABEL_BYTES
                         ? zip_fopen(archive, name, 0)
                         : NULL;
  char *text = file ? checked_calloc((size_t)entry.size + 1, 1) : NULL;
  const bool is_whole =
      file && zip_fread(file, text, entry.size + 1) == (zip_int64_t)entry.size && strlen(text) == entry.size;
  if (file) zip_fclose(file);
  zip_discard(archive);
  if (is_whole) return labels_in_lines(name, text, (size_t)entry.size);
  free(text);
  fprintf(stderr, "kern: the model's metadata names the labels \"%s\", which cannot be read from its file\n",
          name);
  return (label_list){0};
}

static const char *custom_value(const kern_model *model, const char *keys) {
  const kern_metadata *entry = NULL;
  for (size_t i = 0; (entry = kern_model_metadata(model, i)) != NULL; i++)
    if (entry->is_custom && place_in(keys, entry->key) >= 0 && entry->value_bytes < MOST_LABEL_BYTES)
      return entry->value;
  return NULL;
}

/* Copies the string that starts at `at`, in double quotes. Returns its last character. */
static const char *copy_quoted(const char *at, FILE *to) {
  const char quote = *at;
  fputc('"', to);
  while (at[1] && *++at != quote) {
    const bool is_escape = *at == '\\' && at[1];
    at += is_escape;
    if (is_escape ? *at != '\'' : *at == '"') fputc('\\', to);
    fputc(*at, to);
  }
  fputc('"', to);
  return at;
}

/* Exporters also store Python's spelling of a list or a dict, which has single quotes and bare numbers as
 * keys. */
static cJSON *parse_json_or_python(const char *text) {
  char *json = NULL;
  size_t size = 0;
  FILE *to = open_memstream(&json, &size);
  for (const char *at = text; to && *at; at++) {
    const int digits = (int)strspn(at, "0123456789");
    if (*at == '"' || *at == '\'')
      at = copy_quoted(at, to);
    else if (digits)
      at += fprintf(to, "\"%.*s\"", digits, at) - 3;
    else
      fputc(*at, to);
  }
  if (to == NULL || fclose(to) != 0) fatal("out of memory");
  cJSON *parsed = cJSON_Parse(json);
  free(json);
  return parsed;
}

/* As numbered lines. A dict's keys must be the numbers. */
static label_list listed_labels(const cJSON *list) {
  char *text = NULL;
  size_t size = 0, place = 0;
  FILE *to = open_memstream(&text, &size);
  for (const cJSON *item = list->child; to && item; item = item->next, place++) {
    const char *name = cJSON_IsString(item) ? item->valuestring + strspn(item->valuestring, " \t:,") : "";
    const int length = (int)strcspn(name, "\r\n");
    if (item->string && (!isdigit((unsigned char)item->string[0]) || strlen(item->string) > 7)) continue;
    fprintf(to, "%zu %.*s\n", item->string ? (size_t)strtoul(item->string, NULL, 10) : place,
            length ? length : 1, length ? name : "?");
  }
  if (to == NULL || fclose(to) != 0) fatal("out of memory");
  label_list labels = labels_in_lines("the model's metadata", text, size);
  order_by_numbers("the model's list of classes", &labels);
  return labels;
}

label_list stored_labels(const char *model_path, const kern_model *model, const kern_tensor_info *output) {
  if (output->meaning.label_file) return packed_labels(model_path, output->meaning.label_file);
  const char *value = custom_value(model, "names labels classes class_names id2label character");
  if (value == NULL) return (label_list){0};
  cJSON *list = parse_json_or_python(value);
  const bool is_list = cJSON_IsArray(list) || cJSON_IsObject(list);
  label_list labels = is_list ? listed_labels(list) : (label_list){0};
  cJSON_Delete(list);
  if (is_list) return labels;
  char *text = memcpy(checked_calloc(strlen(value) + 1, 1), value, strlen(value));
  if (strchr(text, '\n') == NULL)
    for (char *comma = text; (comma = strchr(comma, ',')) != NULL;) *comma = '\n';
  return labels_in_lines("the model's metadata", text, strlen(text));
}

size_t stated_sample_rate(const kern_model *model) {
  const char *value = custom_value(model, "sample_rate sampling_rate");
  return value && isdigit((unsigned char)value[0]) ? (size_t)strtoul(value, NULL, 10) : 0;
}
