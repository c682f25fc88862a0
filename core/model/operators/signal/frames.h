/* The frames of a signal. */
#pragma once

#include "model/graph/kind.h"

/* Cuts images of one row and one channel into frames, which become the channels. The options are two size_t:
 * a frame's length, and the step from one to the next. */
extern const node_kind frames_kind;
/* The same, times the window in the second input. It reads the frames where they lie. */
extern const node_kind windowed_frames_kind;
