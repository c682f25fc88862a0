/* `kern info --model`: its inputs, outputs, workspace and plan. */
#include "cli/commands.h"
#include "cli/contexts.h"
#include "cli/json.h"
#include "cli/model/files.h"
#include "cli/model/steps.h"
#include "testkit/model_buffers.h"

#include <stdlib.h>

typedef const kern_tensor_info *edge_at(const kern_model *model, size_t index);

static void print_edges(const kern_model *model, const char *word, edge_at *at) {
  const kern_tensor_info *t = NULL;
  for (size_t i = 0; (t = at(model, i)) != NULL; i++) {
    printf("%-6s %-3zu %-3s %-15s", word, i, type_name(t->type), describe_dims(t->shape, t->rank).text);
    if (t->type != KERN_TYPE_F32) printf(" scale %g, zero point %d ", t->scale, t->zero_point);
    printf(" %s", t->name);
    for (size_t axis = 0; axis < t->rank; axis++)
      if (t->open_axes >> axis & 1) printf(", axis %zu open", axis);
    putchar('\n');
  }
}

static void print_text(const kern_model *model) {
  print_edges(model, "input", kern_model_input);
  print_edges(model, "output", kern_model_output);
  printf("workspace  %zu bytes\n\nstep %-16s %-15s %-15s %-12s %-6s kernel\n",
         kern_model_workspace_size(model), "", "input", "output", "window", "stage");
  const kern_step_info *step = NULL;
  for (size_t i = 0; (step = kern_model_step(model, i)) != NULL; i++) {
    print_step(model, i);
    printf(" %s\n", step_kernel_name(step));
  }
}

static void add_shape(cJSON *object, const char *key, const kern_tensor_info *t) {
  cJSON *dims = cJSON_AddArrayToObject(object, key);
  for (size_t i = 0; i < t->rank; i++) cJSON_AddItemToArray(dims, cJSON_CreateNumber((double)t->shape[i]));
}

static void add_edges(cJSON *list, const kern_model *model, edge_at *at) {
  const kern_tensor_info *t = NULL;
  for (size_t i = 0; (t = at(model, i)) != NULL; i++) {
    cJSON *item = json_append_object(list);
    json_add_text(item, "name", t->name);
    json_add_text(item, "type", type_name(t->type));
    add_shape(item, "shape", t);
    cJSON *open_axes = cJSON_AddArrayToObject(item, "open_axes");
    for (size_t axis = 0; axis < t->rank; axis++)
      if (t->open_axes >> axis & 1) cJSON_AddItemToArray(open_axes, cJSON_CreateNumber((double)axis));
    cJSON_AddNumberToObject(item, "scale", t->scale);
    cJSON_AddNumberToObject(item, "zero_point", t->zero_point);
  }
}

static void print_json(const kern_model *model) {
  cJSON *root = cJSON_CreateObject();
  add_edges(cJSON_AddArrayToObject(root, "inputs"), model, kern_model_input);
  add_edges(cJSON_AddArrayToObject(root, "outputs"), model, kern_model_output);
  cJSON_AddNumberToObject(root, "workspace", (double)kern_model_workspace_size(model));
  cJSON *steps = cJSON_AddArrayToObject(root, "steps");
  const kern_step_info *step = NULL;
  for (size_t i = 0; (step = kern_model_step(model, i)) != NULL; i++) {
    cJSON *item = json_append_object(steps);
    json_add_text(item, "name", step->name);
    json_add_text(item, "kernel", step->kernel ? step->kernel->name : NULL);
    json_add_text(item, "type", type_name(step->output->type));
    add_shape(item, "input", step->input);
    add_shape(item, "output", step->output);
    cJSON_AddNumberToObject(item, "multiply_adds", (double)step->multiply_adds);
    cJSON_AddNumberToObject(item, "stage", (double)step->stage);
    cJSON_AddNumberToObject(item, "parts", (double)step->parts);
    cJSON_AddNumberToObject(item, "bands", (double)step->bands);
  }
  json_print_and_delete(root);
}

int command_info_on_model(const settings *s) {
  kern_context_options options = s->context;
  if (s->warm || s->cold) options.cache = s->cold ? "cold" : "warm";
  kern_context *ctx = open_context(&options, NULL);
  kern_model *model = open_model(s, ctx);
  (s->json ? print_json : print_text)(model);
  kern_model_destroy(model);
  kern_context_destroy(ctx);
  return EXIT_SUCCESS;
}
