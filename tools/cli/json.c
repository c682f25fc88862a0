#include "cli/json.h"

#include "cli/fail.h"

#include <errno.h>
#include <iconv.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* JSON must be UTF-8, and a name in a file need not be. Converting it stops at each byte that is not. */
static void replace_invalid_bytes(char *text) {
  iconv_t decoder = iconv_open("UTF-16LE", "UTF-8");
  if ((intptr_t)decoder == -1) fatal("text cannot be checked: %s", strerror(errno));
  for (size_t left = strlen(text); left > 0;) {
    char converted[256], *to = converted;
    if (iconv(decoder, &text, &left, &to, &(size_t){sizeof converted}) == (size_t)-1 && errno != E2BIG)
      *text = '?';
  }
  iconv_close(decoder);
}

void json_add_text(cJSON *object, const char *key, const char *text) {
  const cJSON *item = text ? cJSON_AddStringToObject(object, key, text) : cJSON_AddNullToObject(object, key);
  if (cJSON_IsString(item)) replace_invalid_bytes(item->valuestring);
}

cJSON *json_append_object(cJSON *array) {
  cJSON *object = cJSON_CreateObject();
  cJSON_AddItemToArray(array, object);
  return object;
}

void json_add_shape(cJSON *object, const char *key, const kern_tensor_info *t) {
  cJSON *dims = cJSON_AddArrayToObject(object, key);
  for (size_t i = 0; i < t->rank; i++) cJSON_AddItemToArray(dims, cJSON_CreateNumber((double)t->shape[i]));
}

void json_print_and_delete(cJSON *root) {
  char *text = cJSON_Print(root);
  if (text == NULL) fatal("out of memory for the JSON");
  puts(text);
  free(text);
  cJSON_Delete(root);
}
