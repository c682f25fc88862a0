#include "cli/model/file_metadata.h"

#include "cli/model/listed_labels.h"
#include "cli/model/media.h"
#include "cli/options.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A model still runs without its labels, so a failure is only reported. */
static label_list packed_labels(const char *model_path, const char *name) {
  const char *need = media_need("zip");
  char *text = need ? NULL
                    : MEDIA(zip, read_archived_text, "reading its labels", model_path)(model_path, name,
                                                                                       MOST_LABEL_BYTES);
  if (text) return labels_in_lines(name, text, strlen(text));
  fprintf(stderr,
          "kern: the model's metadata names the labels \"%s\", which cannot be read from its file%s%s\n",
          name, need ? ". That needs " : "", need ? need : "");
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
