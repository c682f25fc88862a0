/* Reads the options of custom operators, which are a map in the FlexBuffers format. */
#pragma once

#include "model/formats/tflite/flatbuffer.h"

/* The number or truth value under that key; or the fallback if there is none, or the map is damaged. */
double flex_number(flat_vector bytes, const char *key, double fallback);
