#include "cli/model/sound_input.h"

#include "cli/model/file_metadata.h"
#include "testkit/names.h"
#include "testkit/npy.h"

#include <string.h>

static bool takes_samples(const kern_tensor_info *t) {
  return (is_float_type(t->type) || t->scale > 0) && is_flat(t) && t->rank > 0;
}

static bool takes_a_rate(const kern_tensor_info *t) {
  return (t->type == KERN_TYPE_I32 || t->type == KERN_TYPE_I64) && tensor_elements(t) == 1 &&
         t->open_axes == 0;
}

static bool have_same_form(const kern_tensor_info *a, const kern_tensor_info *b) {
  return a->type == b->type && a->rank == b->rank &&
         memcmp(a->shape, b->shape, a->rank * sizeof *a->shape) == 0 && a->scale == b->scale &&
         a->zero_point == b->zero_point;
}

static size_t count_of(const kern_model *model, const kern_tensor_info *(*at)(const kern_model *, size_t)) {
  size_t count = 0;
  while (at(model, count)) count++;
  return count;
}

/* The one that the metadata marks, or else the first that could be. */
static size_t find_samples_input(const kern_model *model) {
  size_t found = NO_TENSOR;
  for (size_t i = count_of(model, kern_model_input); i-- > 0;) {
    const kern_tensor_info *t = kern_model_input(model, i);
    if (t->meaning.content == KERN_CONTENT_SOUND) return i;
    if (takes_samples(t)) found = i;
  }
  return found == NO_TENSOR ? 0 : found;
}

/* Exporters list the state last on both sides, and in the same order. */
static void find_other_roles(const kern_model *model, sound_roles *roles) {
  bool is_taken[KERN_MAX_MODEL_EDGES] = {false};
  const size_t inputs = count_of(model, kern_model_input), outputs = count_of(model, kern_model_output);
  for (size_t i = inputs; i-- > 0;) {
    const kern_tensor_info *t = kern_model_input(model, i);
    size_t *source = &roles->state_outputs[i];
    if (i == roles->samples) continue;
    for (size_t k = 0; k < outputs; k++)
      if (!is_taken[k] && have_same_form(t, kern_model_output(model, k))) *source = k;
    if (*source != NO_TENSOR)
      is_taken[*source] = true;
    else if (takes_a_rate(t) && roles->rate == NO_TENSOR)
      roles->rate = i;
    else
      usage_error("input %zu (\"%s\") is neither a sample rate nor state that an output gives back, so give "
                  "a file for each of the model's %zu inputs",
                  i, t->name, inputs);
  }
}

sound_roles find_sound_roles(const settings *s, const kern_model *model, size_t place) {
  const bool is_alone = s->input_count == 1;
  sound_roles roles = {is_alone ? find_samples_input(model) : place, .rate = NO_TENSOR};
  for (size_t i = 0; i < KERN_MAX_MODEL_EDGES; i++) roles.state_outputs[i] = NO_TENSOR;
  const kern_tensor_info *t = kern_model_input(model, roles.samples);
  if (!takes_samples(t) || tensor_elements(t) == 0 || t->meaning.sound_channels > 1 ||
      t->meaning.content == KERN_CONTENT_PICTURE)
    fatal("%s is a sound, but the model takes %s, which is no row of mono samples; give it a .npy file",
          s->inputs[place], describe_dims(t->shape, t->rank).text);
  if (is_alone) find_other_roles(model, &roles);
  return roles;
}

size_t rate_for(const settings *s, const kern_model *model, const sound_roles *roles, const sound *given) {
  const size_t stated =
      or_default(kern_model_input(model, roles->samples)->meaning.sample_rate, stated_sample_rate(model));
  if (s->rate || stated) return or_default(s->rate, stated);
  if (roles->rate == NO_TENSOR)
    fatal(
        "the model does not say what sample rate it takes; give --rate as it was trained. The sound has %zu",
        given->rate);
  return given->rate;
}

void fit_open_axes_to_sound(const kern_model *model, const sound_roles *roles, const sound *given,
                            size_t *dims) {
  const kern_tensor_info *t = kern_model_input(model, roles->samples);
  if (t->open_axes == 0) return;
  for (size_t axis = 0; axis < t->rank; axis++)
    if (dims[axis] > 1 && !(t->open_axes >> axis & 1)) return;
  bool has_state = kern_model_has_state(model);
  for (size_t i = 0; i < KERN_MAX_MODEL_EDGES; i++) has_state |= roles->state_outputs[i] != NO_TENSOR;
  if (has_state)
    fatal("the model has state, so it takes a sound in pieces, but it does not say how long they are; give "
          "--shape");
  size_t axis = t->rank - 1;
  while (!(t->open_axes >> axis & 1)) axis--;
  dims[axis] = given->count;
}

sound_windows windows_of(const settings *s, const kern_model *model, const sound_roles *roles,
                         const sound *given) {
  const size_t length = tensor_elements(kern_model_input(model, roles->samples)),
               hop = or_default(s->hop, length);
  const size_t to_reach_the_end = given->count <= length ? 1 : (given->count - length + hop - 1) / hop + 1,
               within_the_sound = (given->count + hop - 1) / hop;
  return (sound_windows){length, hop,
                         to_reach_the_end < within_the_sound ? to_reach_the_end : within_the_sound};
}

preparation describe_sound(const kern_model *model, const sound_roles *roles, const sound *given,
                           sound_windows w) {
  preparation p = {""};
  tell(&p, "%.2f s at %zu Hz", (double)given->count / (double)given->rate, given->stored_rate);
  if (given->stored_channels > 1) tell(&p, ", %zu channels mixed to mono", given->stored_channels);
  if (given->rate != given->stored_rate) tell(&p, ", resampled to %zu Hz", given->rate);
  tell(&p, ", in %zu window%s of %zu samples", w.count, w.count > 1 ? "s" : "", w.length);
  if (w.hop != w.length && w.count > 1) tell(&p, " every %zu", w.hop);
  if (kern_model_has_state(model)) tell(&p, "; the model keeps its state");
  if (roles->rate != NO_TENSOR)
    tell(&p, "; \"%s\" gets the rate", kern_model_input(model, roles->rate)->name);
  for (size_t i = 0; kern_model_input(model, i); i++)
    if (roles->state_outputs[i] != NO_TENSOR)
      tell(&p, "; \"%s\" feeds \"%s\"", kern_model_output(model, roles->state_outputs[i])->name,
           kern_model_input(model, i)->name);
  return p;
}

static void feed_state(const model_buffers *b, size_t input, size_t output, bool is_first) {
  const kern_tensor_info *t = kern_model_input(b->model, input);
  if (is_first)
    for (size_t i = 0; i < tensor_elements(t); i++) store_real(t, b->inputs[input], i, 0);
  else if (have_same_form(t, &b->results[output]))
    memcpy(b->inputs[input], b->outputs[output], t->bytes);
  else
    fatal("\"%s\" has changed its shape, so it cannot feed \"%s\"", b->results[output].name, t->name);
}

void feed_window(const sound_roles *roles, const sound *given, sound_windows windows, size_t index,
                 const model_buffers *b) {
  const kern_tensor_info *t = kern_model_input(b->model, roles->samples);
  for (size_t i = 0, at = index * windows.hop; i < windows.length; i++, at++)
    store_real(t, b->inputs[roles->samples], i, at < given->count ? given->samples[at] : 0);
  if (roles->rate != NO_TENSOR)
    store_real(kern_model_input(b->model, roles->rate), b->inputs[roles->rate], 0, (double)given->rate);
  for (size_t i = 0; i < b->input_count; i++)
    if (roles->state_outputs[i] != NO_TENSOR) feed_state(b, i, roles->state_outputs[i], index == 0);
}
