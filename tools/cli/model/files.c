#include "cli/model/files.h"

#include "cli/model/media.h"
#include "cli/model/picture_input.h"
#include "cli/read_file.h"
#include "testkit/npy.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

input_file *read_input_files(const settings *s) {
  input_file *files = checked_calloc(s->input_count + 1, sizeof *files);
  for (size_t i = 0, sounds = 0; i < s->input_count; i++) {
    input_file *f = &files[i];
    f->path = s->inputs[i];
    f->bytes = read_file(f->path, 1 << 30, &f->size);
    if (npy_has_magic(f->bytes, f->size)) continue;
    f->picture = decode_picture(f->path, (const uint8_t *)f->bytes, f->size);
    if (f->picture.rgba) continue;
    const char *doing = "it is no .npy file, PNG or JPEG, and reading it as a sound";
    f->sound = MEDIA(sndfile, decode_sound, doing, f->path)(f->path, f->bytes, f->size);
    if (++sounds > 1) usage_error("%s is a second sound, and only one input can be", f->path);
  }
  return files;
}

void release_input_files(const settings *s, input_file *files) {
  for (size_t i = 0; i < s->input_count; i++) {
    free(files[i].bytes);
    free(files[i].picture.rgba);
    free(files[i].sound.samples);
  }
  free(files);
}

typedef struct {
  kern_tensor tensors[KERN_MAX_MODEL_EDGES];
  size_t dims[KERN_MAX_MODEL_EDGES][KERN_MAX_RANK];
  size_t count;
} input_shapes;

/* Reads one input's part of --shape, and returns what follows it. An empty part keeps the stored shape. */
static const char *read_shape(const char *all, const char *at, bool has_open_rank, kern_tensor *t) {
  size_t given[KERN_MAX_RANK], count = 0;
  for (char *end = NULL; count < (has_open_rank ? KERN_MAX_RANK : t->rank) && isdigit((unsigned char)*at);
       at = end + (*end == 'x' && isdigit((unsigned char)end[1])))
    given[count++] = (size_t)fmin((double)strtoull(at, &end, 10), INT32_MAX);
  const size_t rank = t->rank = has_open_rank ? count : t->rank;
  if ((*at && *at != ',') || (count > 0 && count + 1 < rank))
    usage_error("--shape is \"%s\"; for an input of %zu axes it must be as many sizes joined by x, of which "
                "the first may be left out",
                all, rank);
  memcpy((size_t *)t->shape + rank - count, given, count * sizeof *given);
  return at;
}

static void take_given_shapes(const char *text, const kern_model *model, input_shapes *shapes) {
  const char *at = text;
  for (size_t i = 0; i < shapes->count; i++) {
    at = read_shape(text, at, kern_model_input(model, i)->has_open_rank, &shapes->tensors[i]);
    if ((*at == ',') != (i + 1 < shapes->count))
      usage_error(
          "--shape is \"%s\"; it must have a shape for each of the model's %zu inputs, with commas between",
          text, shapes->count);
    at += *at == ',';
  }
}

static void take_shape_of_array(const input_file *f, kern_tensor *t) {
  if (f->sound.samples || f->picture.rgba)
    fatal("the model does not say how many axes its input has, so it is not clear how to give it %s; give "
          "--shape",
          f->path);
  t->rank = npy_rank(f->bytes, f->size);
  npy_fit_open_axes(f->bytes, f->size, &(kern_tensor_info){.rank = t->rank, .open_axes = UINT32_MAX},
                    (size_t *)t->shape);
}

static void prepare_sound(const settings *s, const kern_model *model, input_file *f, size_t place) {
  f->roles = find_sound_roles(s, model, place);
  const size_t rate = rate_for(s, model, &f->roles, &f->sound);
  if (rate != f->sound.rate) MEDIA(samplerate, resample, "resampling it", f->path)(f->path, &f->sound, rate);
}

static void fit_to_file(const settings *s, const kern_model *model, input_file *f, size_t place,
                        input_shapes *shapes) {
  if (kern_model_input(model, place)->has_open_rank) {
    take_shape_of_array(f, &shapes->tensors[place]);
    return;
  }
  if (f->sound.samples) {
    prepare_sound(s, model, f, place);
    place = f->roles.samples;
  }
  const kern_tensor_info *t = kern_model_input(model, place);
  if (f->sound.samples)
    fit_open_axes_to_sound(model, &f->roles, &f->sound, shapes->dims[place]);
  else if (f->picture.rgba)
    fit_open_axes_to_picture(f->path, &f->picture, t, shapes->dims[place]);
  else
    npy_fit_open_axes(f->bytes, f->size, t, shapes->dims[place]);
}

/* Whether they differ from the model's. */
static bool find_shapes(const settings *s, const kern_model *model, input_file *files, input_shapes *shapes) {
  for (const kern_tensor_info *t; (t = kern_model_input(model, shapes->count)) != NULL; shapes->count++) {
    shapes->tensors[shapes->count] = (kern_tensor){.rank = t->rank, .shape = shapes->dims[shapes->count]};
    memcpy(shapes->dims[shapes->count], t->shape, t->rank * sizeof(size_t));
  }
  const bool is_lone_sound = files && s->input_count == 1 && files->sound.samples && shapes->count > 0;
  if (s->input_count != shapes->count && !is_lone_sound && (s->input_count || strcmp(s->command, "run") == 0))
    usage_error("the model has %zu input%s, so give that many files, not %zu", shapes->count,
                shapes->count == 1 ? "" : "s", s->input_count);
  if (s->input_shapes) take_given_shapes(s->input_shapes, model, shapes);
  for (size_t i = 0; files && s->input_shapes == NULL && i < s->input_count; i++)
    fit_to_file(s, model, &files[i], i, shapes);
  bool differs = false;
  for (size_t i = 0; i < shapes->count; i++)
    differs |= shapes->tensors[i].rank != kern_model_input(model, i)->rank ||
               memcmp(shapes->dims[i], kern_model_input(model, i)->shape,
                      shapes->tensors[i].rank * sizeof(size_t)) != 0;
  return differs;
}

kern_model *open_model(const settings *s, kern_context *ctx, input_file *files) {
  kern_model_options options = {sizeof options,
                                .flags = (s->exact ? KERN_MODEL_EXACT : 0) | (s->fast ? KERN_MODEL_FAST : 0),
                                .signature = s->signature};
  kern_model *model = NULL;
  require(kern_model_load(ctx, s->model, &options, &model));
  input_shapes *shapes = checked_calloc(1, sizeof *shapes);
  if (find_shapes(s, model, files, shapes)) {
    kern_model_destroy(model);
    options.input_shapes = shapes->tensors;
    options.input_shape_count = shapes->count;
    require(kern_model_load(ctx, s->model, &options, &model));
  }
  free(shapes);
  return model;
}

void feed_inputs(const settings *s, input_file *files, const model_buffers *b) {
  char complaint[512];
  for (size_t i = 0; i < s->input_count; i++) {
    input_file *f = &files[i];
    const kern_tensor_info *t = kern_model_input(b->model, i);
    if (f->sound.samples) {
      prepare_sound(s, b->model, f, i); /* at the shapes that it runs on */
      f->windows = windows_of(s, b->model, &f->roles, &f->sound);
      f->preparation = describe_sound(b->model, &f->roles, &f->sound, f->windows);
      feed_window(&f->roles, &f->sound, f->windows, 0, b);
    } else if (f->picture.rgba) {
      f->preparation = feed_picture(s, f->path, &f->picture, t, b->inputs[i]);
    } else if (!npy_read(f->bytes, f->size, t, b->inputs[i], complaint, sizeof complaint)) {
      fatal("%s: %s", f->path, complaint);
    }
  }
}
