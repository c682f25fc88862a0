/* `kern run --draw`. Each writes a PNG to the settings' path. `shown` is the picture that the model was
 * given, or NULL. */
#pragma once

#include "cli/model/detections.h"
#include "cli/model/outputs.h"
#include "cli/model/picture.h"

void draw_detections(const settings *s, const detection_list *found, const picture *shown);
/* Class 0 of several is the background, and keeps the picture's own colours. */
void draw_segments(const settings *s, const output *o, const picture *shown);
void draw_picture(const settings *s, const output *o);
