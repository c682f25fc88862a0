/* Turns a sound into a model's inputs, a window at a time. Where the model does not say how, it fails and
 * names what to give. */
#pragma once

#include "cli/model/preparation.h"
#include "cli/model/sound.h"
#include "cli/settings.h"
#include "testkit/model_buffers.h"

#define NO_TENSOR SIZE_MAX

/* What a sound fills. Given alone, it fills all of a model's inputs: one with samples, perhaps one with their
 * rate, and the others with the state that the last window left in outputs. */
typedef struct {
  size_t samples, rate;                       /* inputs. The second may be NO_TENSOR */
  size_t state_outputs[KERN_MAX_MODEL_EDGES]; /* for each input, the output that feeds it, or NO_TENSOR */
} sound_roles;

/* For the file at that place on the command line. */
sound_roles find_sound_roles(const settings *s, const kern_model *model, size_t place);
size_t rate_for(const settings *s, const kern_model *model, const sound_roles *roles, const sound *given);
/* Where the model leaves the length open, the window is the whole sound. */
void fit_open_axes_to_sound(const kern_model *model, const sound_roles *roles, const sound *given,
                            size_t *dims);

/* In samples. The last window is filled up with silence. */
typedef struct {
  size_t length, hop, count;
} sound_windows;

sound_windows windows_of(const settings *s, const kern_model *model, const sound_roles *roles,
                         const sound *given);
preparation describe_sound(const kern_model *model, const sound_roles *roles, const sound *given,
                           sound_windows w);
/* After the first window, `b` must hold the results of the one before. */
void feed_window(const sound_roles *roles, const sound *given, sound_windows windows, size_t index,
                 const model_buffers *b);
