#include "cli/model/file_metadata.h"

#include "cli/model/listed_labels.h"
#include "cli/options.h"
#include "testkit/buffer.h"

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

label_list stored_labels(const char *model_path, const kern_model *model, const kern_tensor_info *output) {
  if (output->meaning.label_file) return packed_labels(model_path, output->meaning.label_file);
  const char *value = custom_value(model, "names labels classes class_names id2label character");
  return value ? parse_labels(value) : (label_list){0};
}

size_t stated_sample_rate(const kern_model *model) {
  const char *value = custom_value(model, "sample_rate sampling_rate");
  return value && isdigit((unsigned char)value[0]) ? (size_t)strtoul(value, NULL, 10) : 0;
}
