/* What one run found. It is gathered as JSON, which docs/command.md describes, and the text is printed from
 * that. */
#pragma once

#include "cli/json.h"
#include "cli/model/detections.h"
#include "cli/model/outputs.h"
#include "cli/model/picture.h"

/* To the list "outputs". */
void add_output(cJSON *result, const settings *s, const output *o);
/* The boxes are in the pixels of `shown`, or if that is NULL in shares of the input's sides. */
void add_detections(cJSON *result, const detection_list *found, const picture *shown);

/* print_findings.c */
void print_result(const cJSON *result, const settings *s);
