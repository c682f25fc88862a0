/* Labels that a model's metadata gives as one text: a list or a dict in JSON or Python, lines, or names with
 * commas between them. */
#pragma once

#include "cli/model/labels.h"

/* Fails with a message if the text starts as one of those, and does not go on so. */
label_list parse_labels(const char *text);
