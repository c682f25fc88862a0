/* `kern run`: a model on a user's files. It runs once, or once for each window of a sound. */
#include "cli/commands.h"
#include "cli/contexts.h"
#include "cli/model/drawing.h"
#include "cli/model/file_metadata.h"
#include "cli/model/files.h"
#include "cli/model/findings.h"
#include "cli/model/saved_outputs.h"
#include "cli/replace_file.h"

#include <stdlib.h>

typedef struct {
  const settings *settings;
  model_buffers *buffers;
  const picture *picture;                  /* the first among the files, or NULL */
  const input_file *sound;                 /* likewise */
  label_list labels[KERN_MAX_MODEL_EDGES]; /* for each output. Those of --labels or of ONNX metadata are all
                                              the first */
  saved_output saved[KERN_MAX_MODEL_EDGES];
  cJSON *report;
} session;

static size_t run_count(const session *r) { return r->sound ? r->sound->windows.count : 1; }

static void find_labels(session *r) {
  const settings *s = r->settings;
  const model_buffers *b = r->buffers;
  r->labels[0] = s->labels ? read_labels(s->labels) : stored_labels(s->model, b->model, &b->results[0]);
  for (size_t i = 1; i < b->output_count; i++) {
    const bool is_packed = b->results[0].meaning.label_file || b->results[i].meaning.label_file;
    r->labels[i] = is_packed && !s->labels ? stored_labels(s->model, b->model, &b->results[i]) : r->labels[0];
  }
}

static void take_files(session *r, const input_file *files) {
  const settings *s = r->settings;
  cJSON *list = cJSON_AddArrayToObject(r->report, "inputs");
  for (const input_file *f = files; f < files + s->input_count; f++) {
    if (f->picture.rgba && r->picture == NULL) r->picture = &f->picture;
    if (f->sound.samples) r->sound = f;
    cJSON *item = json_append_object(list);
    json_add_text(item, "file", f->path);
    json_add_text(item, "preparation", f->preparation.text[0] ? f->preparation.text : NULL);
    if (f->preparation.text[0] && !s->json) printf("%s: %s\n", f->path, f->preparation.text);
  }
  if (s->drawing && run_count(r) > 1)
    usage_error("--draw shows one run, but the sound has %zu windows", run_count(r));
}

static bool is_state(const session *r, size_t index) {
  for (size_t i = 0; r->sound && i < r->buffers->input_count; i++)
    if (r->sound->roles.state_outputs[i] == index) return true;
  return false;
}

static void check_given_labels(const session *r, const output *outputs) {
  for (size_t i = 0; i < r->buffers->output_count; i++)
    if (outputs[i].names || outputs[i].kind == DETECTIONS) return;
  const kern_tensor_info *t = outputs->info;
  fatal("%s has labels for %zu classes, counted from 0, but the model's first output is %s",
        r->settings->labels, r->labels->count, describe_dims(t->shape, t->rank).text);
}

static void tell_of_file(const session *r, const char *path) {
  json_add_text(json_append_object(cJSON_GetObjectItem(r->report, "written")), "file", path);
  if (!r->settings->json) printf("wrote %s\n", path);
}

static void draw(const session *r, const output *outputs, const detection_list *found) {
  const output *o = outputs, *end = outputs + r->buffers->output_count;
  while (o < end && o->kind != SEGMENTS && o->kind != PICTURE) o++;
  if (found->items)
    draw_detections(r->settings, found, r->picture);
  else if (o == end)
    fatal("the model gives no boxes, segments or picture that kern knows, so there is nothing to draw");
  else if (o->kind == SEGMENTS)
    draw_segments(r->settings, o, r->picture);
  else
    draw_picture(r->settings, o);
  tell_of_file(r, r->settings->drawing);
}

static cJSON *start_result(const session *r, size_t window) {
  cJSON *result = cJSON_CreateObject();
  if (r->sound) {
    const double rate = (double)r->sound->sound.rate, first = (double)(window * r->sound->windows.hop);
    cJSON_AddNumberToObject(result, "start", first / rate);
    cJSON_AddNumberToObject(result, "end", (first + (double)r->sound->windows.length) / rate);
  }
  cJSON_AddArrayToObject(result, "outputs");
  return result;
}

static void report_run(session *r, size_t window) {
  const settings *s = r->settings;
  const model_buffers *b = r->buffers;
  cJSON *result = start_result(r, window);
  output outputs[KERN_MAX_MODEL_EDGES] = {{b->results, .kind = NUMBERS}};
  for (size_t i = 0; i < b->output_count; i++) {
    outputs[i] = examine_output(s, b, i, r->labels);
    if (!is_state(r, i)) add_output(result, s, &outputs[i]);
    if (s->output) keep_output(&r->saved[i], &b->results[i], b->outputs[i]);
  }
  if (s->labels) check_given_labels(r, outputs);
  const detection_list found = has_detections(b) ? read_detections(s, b, r->labels) : (detection_list){0};
  if (found.items) add_detections(result, &found, r->picture);
  if (!s->json && (s->output == NULL || s->labels || s->top)) print_result(result, s);
  if (s->json)
    cJSON_AddItemToArray(cJSON_GetObjectItem(r->report, "results"), result);
  else
    cJSON_Delete(result);
  if (s->drawing) draw(r, outputs, &found);
  free(found.items);
}

static void finish_session(session *r) {
  for (size_t i = r->buffers->output_count; i-- > 0;)
    if (i == 0 || r->labels[i].text != r->labels[0].text) release_labels(&r->labels[i]);
  for (size_t i = 0; r->settings->output && i < r->buffers->output_count; i++) {
    char *path = write_output(&r->saved[i], r->settings->output, i);
    tell_of_file(r, path);
    free(path);
  }
  (r->settings->json ? json_print_and_delete : cJSON_Delete)(r->report);
  model_buffers_destroy(r->buffers);
  free(r);
}

int command_run(const settings *s) {
  if (s->drawing) check_destination(s->drawing);
  kern_context *ctx = open_context(&s->context, NULL);
  input_file *files = read_input_files(s);
  kern_model *model = open_model(s, ctx, files);
  session *r = checked_calloc(1, sizeof *r);
  r->settings = s;
  r->buffers = model_buffers_create(model, PLACE_ALIGNED);
  r->report = cJSON_CreateObject();
  find_labels(r);
  feed_inputs(s, files, r->buffers);
  take_files(r, files);
  cJSON_AddArrayToObject(r->report, "results");
  cJSON_AddArrayToObject(r->report, "written");
  for (size_t window = 0; window < run_count(r); window++) {
    if (r->sound && window > 0)
      feed_window(&r->sound->roles, &r->sound->sound, r->sound->windows, window, r->buffers);
    require(model_buffers_run(r->buffers));
    report_run(r, window);
  }
  finish_session(r);
  release_input_files(s, files);
  kern_model_destroy(model);
  kern_context_destroy(ctx);
  return EXIT_SUCCESS;
}
