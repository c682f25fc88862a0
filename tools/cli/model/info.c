/* `kern info --model`: its inputs, outputs, workspace and plan. */
#include "cli/commands.h"
#include "cli/contexts.h"
#include "cli/fail.h"
#include "cli/json.h"
#include "cli/model/files.h"
#include "cli/model/steps.h"
#include "testkit/model_buffers.h"

#include <stdlib.h>

typedef const kern_tensor_info *tensor_at(const kern_model *model, size_t index);

/* A type that kern lacks keeps the file's name for it. */
static const char *type_shown(const kern_tensor_info *t) {
  return t->stored_type && t->bytes == 0 ? t->stored_type : type_name(t->type);
}

static void print_tensors(const kern_model *model, const char *word, tensor_at *at) {
  const kern_tensor_info *t = NULL;
  for (size_t i = 0; (t = at(model, i)) != NULL; i++) {
    printf("%-6s %-3zu %-4s %-15s", word, i, type_shown(t), describe_dims(t->shape, t->rank).text);
    if (t->type == KERN_TYPE_S8 || t->type == KERN_TYPE_U8 || t->scale != 0)
      printf(" scale %g, zero point %d ", t->scale, t->zero_point);
    printf(" %s", t->name);
    if (t->signature_name) printf(", \"%s\" in the signature", t->signature_name);
    for (size_t axis = 0; axis < t->rank; axis++)
      if (t->open_axes >> axis & 1) printf(", axis %zu open", axis);
    if (t->has_open_rank && at == kern_model_input) fputs(", of any shape", stdout);
    putchar('\n');
  }
}

static void print_text(const kern_model *model, const char *lacking) {
  print_tensors(model, "input", kern_model_input);
  print_tensors(model, "output", kern_model_output);
  for (size_t i = 0; kern_model_signature(model, i); i++)
    printf("signature  %s\n", kern_model_signature(model, i));
  if (lacking) return;
  if (kern_model_needs_runner(model)) printf("runner     needed, since %s\n", kern_model_needs_runner(model));
  printf("workspace  %zu bytes\n\nstep %-16s %-15s %-15s %-12s %-6s kernel\n",
         kern_model_workspace_size(model), "", "input", "output", "window", "stage");
  const kern_step_info *step = NULL;
  for (size_t i = 0; (step = kern_model_step(model, i)) != NULL; i++) {
    printf("%s %s\n", describe_step(step, i, i ? kern_model_step(model, i - 1)->stage : SIZE_MAX).text,
           step_kernel_name(step));
  }
}

static void add_tensors(cJSON *list, const kern_model *model, tensor_at *at) {
  const kern_tensor_info *t = NULL;
  for (size_t i = 0; (t = at(model, i)) != NULL; i++) {
    cJSON *item = json_append_object(list);
    json_add_text(item, "name", t->name);
    json_add_text(item, "signature_name", t->signature_name);
    json_add_text(item, "type", type_shown(t));
    json_add_shape(item, "shape", t);
    cJSON *open_axes = cJSON_AddArrayToObject(item, "open_axes");
    for (size_t axis = 0; axis < t->rank; axis++)
      if (t->open_axes >> axis & 1) cJSON_AddItemToArray(open_axes, cJSON_CreateNumber((double)axis));
    cJSON_AddNumberToObject(item, "scale", t->scale);
    cJSON_AddNumberToObject(item, "zero_point", t->zero_point);
  }
}

static void print_json(const kern_model *model, const char *lacking) {
  cJSON *root = cJSON_CreateObject();
  add_tensors(cJSON_AddArrayToObject(root, "inputs"), model, kern_model_input);
  add_tensors(cJSON_AddArrayToObject(root, "outputs"), model, kern_model_output);
  cJSON *signatures = cJSON_AddArrayToObject(root, "signatures");
  for (size_t i = 0; kern_model_signature(model, i); i++)
    json_add_text(json_append_object(signatures), "name", kern_model_signature(model, i));
  json_add_text(root, "unsupported", lacking);
  json_add_text(root, "needs_runner", kern_model_needs_runner(model));
  cJSON_AddNumberToObject(root, "workspace", (double)kern_model_workspace_size(model));
  cJSON *steps = cJSON_AddArrayToObject(root, "steps");
  const kern_step_info *step = NULL;
  for (size_t i = 0; (step = kern_model_step(model, i)) != NULL; i++) {
    cJSON *item = json_append_object(steps);
    json_add_text(item, "name", step->name);
    json_add_text(item, "kernel", step->kernel ? step->kernel->name : NULL);
    json_add_text(item, "type", type_name(step->output->type));
    json_add_shape(item, "input", step->input);
    json_add_shape(item, "output", step->output);
    cJSON_AddNumberToObject(item, "multiply_adds", (double)step->multiply_adds);
    cJSON_AddNumberToObject(item, "stage", (double)step->stage);
    cJSON_AddNumberToObject(item, "parts", (double)step->parts);
    cJSON_AddNumberToObject(item, "bands", (double)step->bands);
  }
  json_print_and_delete(root);
}

/* It ends the command as a failure, with the message of what kern lacks. */
static void show_if_unsupported(const settings *s, kern_context *ctx) {
  kern_model_options options = {sizeof options, .signature = s->signature};
  kern_model *model = NULL;
  const kern_status status = kern_model_load(ctx, s->model, &options, &model);
  options.flags = KERN_MODEL_DESCRIBE;
  if (status == KERN_ERROR_UNSUPPORTED && kern_model_load(ctx, s->model, &options, &model) == KERN_OK)
    (s->json ? print_json : print_text)(model, kern_last_error());
  kern_model_destroy(model);
  if (status == KERN_ERROR_UNSUPPORTED) require(status);
}

int command_info_on_model(const settings *s) {
  kern_context_options options = s->context;
  if (s->warm || s->cold) options.cache = s->cold ? "cold" : "warm";
  kern_context *ctx = open_context(&options, NULL);
  show_if_unsupported(s, ctx);
  input_file *files = read_input_files(s);
  kern_model *model = open_model(s, ctx, files);
  release_input_files(s, files);
  (s->json ? print_json : print_text)(model, NULL);
  kern_model_destroy(model);
  kern_context_destroy(ctx);
  return EXIT_SUCCESS;
}
