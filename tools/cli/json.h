/* Small additions to cJSON. */
#pragma once

#include <cjson/cJSON.h>
#include <kern/model.h>

/* NULL becomes null, and bytes that are not UTF-8, as a file name may have, become '?'. */
void json_add_text(cJSON *object, const char *key, const char *text);
cJSON *json_append_object(cJSON *array);
void json_add_shape(cJSON *object, const char *key, const kern_tensor_info *t);
void json_print_and_delete(cJSON *root);
