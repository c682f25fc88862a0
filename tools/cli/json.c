#include "cli/json.h"

#include "cli/fail.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* 0 if no valid character starts here. */
static size_t utf8_length(const unsigned char *text) {
  static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
  if (text[0] < 0x80) return 1;
  const size_t length = text[0] >= 0xF8   ? 0
                        : text[0] >= 0xF0 ? 4
                        : text[0] >= 0xE0 ? 3
                        : text[0] >= 0xC0 ? 2
                                          : 0;
  uint32_t code = text[0] & (0x7Fu >> length);
  for (size_t i = 1; i < length; i++) {
    if ((text[i] & 0xC0) != 0x80) return 0;
    code = code << 6 | (text[i] & 0x3F);
  }
  return code >= smallest[length] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF) ? length : 0;
}

void json_add_text(cJSON *object, const char *key, const char *text) {
  const cJSON *item = text ? cJSON_AddStringToObject(object, key, text) : cJSON_AddNullToObject(object, key);
  for (char *at = cJSON_GetStringValue(item); at && *at;) {
    const size_t length = utf8_length((const unsigned char *)at);
    if (length == 0) *at = '?';
    at += length;
  }
}

cJSON *json_append_object(cJSON *array) {
  cJSON *object = cJSON_CreateObject();
  cJSON_AddItemToArray(array, object);
  return object;
}

void json_print_and_delete(cJSON *root) {
  char *text = cJSON_Print(root);
  if (text == NULL) fatal("out of memory for the JSON");
  puts(text);
  free(text);
  cJSON_Delete(root);
}
