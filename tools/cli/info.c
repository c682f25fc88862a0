#include "cli/bench/layers.h"
#include "cli/commands.h"
#include "cli/contexts.h"
#include "cli/json.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const char *call;
  const kern_kernel_info *kernel;
} choice;

enum { MAX_CHOICES = 20 };

static choice choose(kern_context *ctx, const char *call, problem p) {
  instance i;
  problem_allocate(&p, PLACE_ALIGNED);
  require(instance_create(&p, ctx, &i));
  const choice result = {call, i.kernel};
  instance_destroy(&i);
  problem_destroy(&p);
  return result;
}

/* The kernel depends on the shape, so show some typical calls. */
static size_t typical_choices(kern_context *ctx, choice *choices) {
  static const struct {
    const char *call;
    kern_type type;
    uint32_t height, width, stride;
  } layers[] = {
      {"dwconv f32 3x3", KERN_TYPE_F32, 3, 3, 1}, {"dwconv f32 3x3 stride 2", KERN_TYPE_F32, 3, 3, 2},
      {"dwconv f32 5x5", KERN_TYPE_F32, 5, 5, 1}, {"dwconv f32 1x4", KERN_TYPE_F32, 1, 4, 1},
      {"dwconv s8 3x3", KERN_TYPE_S8, 3, 3, 1},   {"dwconv s8 5x5", KERN_TYPE_S8, 5, 5, 1},
      {"dwconv u8 3x3", KERN_TYPE_U8, 3, 3, 1}};
  size_t count = 0;
  choices[count++] = (choice){"rmax", kern_rmax_kernel(ctx)};
  choices[count++] = (choice){"window", kern_window_kernel(ctx, 0)};
  choices[count++] = (choice){"window shift 12", kern_window_kernel(ctx, 12)};
  choices[count++] = (choice){"window shift 15", kern_window_kernel(ctx, 15)};
  static const char *const schemes[] = {"requantize fp32", "requantize precise",
                                        "requantize q31, gemmlowp, tflite"};
  for (size_t i = 0; i < COUNT_OF(schemes); i++)
    choices[count++] =
        choose(ctx, schemes[i],
               (problem){.op = KERN_OPERATOR_REQUANTIZE,
                         .n = 1,
                         .requantize = {.scheme = (kern_requantize_scheme)i, .type = KERN_TYPE_U8}});
  for (size_t i = 0; i < COUNT_OF(layers); i++) {
    const layer_shape shape = {
        1, 2, 96, {layers[i].height, layers[i].width}, .stride = {layers[i].stride, layers[i].stride}};
    choices[count++] =
        choose(ctx, layers[i].call, dwconv_problem(&shape, layers[i].type, KERN_REQUANTIZE_FP32));
  }
  choices[count++] = choose(ctx, "pointwise",
                            (problem){.op = KERN_OPERATOR_POINTWISE,
                                      .n = 1,
                                      .pointwise = {.input_channels = 64, .output_channels = 64}});
  for (kern_type type = KERN_TYPE_F32; type <= KERN_TYPE_S8; type++) {
    problem p = square_conv(type, 3, 64, 64, 3, 1, 0);
    p.requantize.type = type;
    choices[count++] = choose(ctx, type == KERN_TYPE_F32 ? "conv f32" : "conv s8", p);
  }
  return count;
}

static bool is_chosen(const kern_kernel_info *kernel, const choice *choices, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (choices[i].kernel == kernel) return true;
  return false;
}

static void print_features(const char *title, uint64_t features) {
  printf("%-9s", title);
  for (uint64_t bit = 1; bit; bit <<= 1)
    if ((features & bit) && kern_feature_name(bit)) printf(" %s", kern_feature_name(bit));
  putchar('\n');
}

static const char *remark_on(const kern_kernel_info *k) {
  return k->flags & KERN_KERNEL_ALIAS     ? " (a former name)"
         : k->flags & KERN_KERNEL_SELECTS ? " (selects a path for each call)"
                                          : "";
}

static void print_text(kern_context *ctx, const choice *choices, size_t count) {
  const kern_cpu_info *cpu = kern_cpu();
  printf("kern      %s\ncpu       %s, %zu usable cores%s\n", kern_version(), cpu->name, cpu->usable_cores,
         cpu->in_order ? ", in order" : "");
  printf("caches    L1d %zu KiB in %zu ways, L2 %zu KiB in %zu ways, L3 %zu KiB\n", cpu->l1d_bytes >> 10,
         cpu->l1d_ways, cpu->l2_bytes >> 10, cpu->l2_ways, cpu->l3_bytes >> 10);
  print_features("features", cpu->features);
  print_features("lacks", ~cpu->features);
  printf("isa       %s\ncache     %s\ntuning    %s\n\nplugins\n", kern_context_isa(ctx),
         kern_context_cache(ctx), kern_context_tuning(ctx));
  const kern_plugin_info *p = NULL;
  for (size_t i = 0; (p = kern_plugin_at(ctx, i)) != NULL; i++)
    if (p->skipped)
      printf("  %-12s skipped  %s (%s)\n", p->name, p->skipped, p->path);
    else
      printf("  %-12s loaded   %s\n", p->name, p->path ? p->path : "part of the core");
  puts("\nkernels, by priority (* chosen below)");
  for (size_t row = 0; kit_at(row); row++) {
    const kern_operator op = kit_at(row)->op;
    const kern_kernel_info *k = NULL;
    for (size_t i = 0; (k = kern_any_kernel_at(ctx, i)) != NULL; i++)
      if (k->op == op)
        printf("  %c %-11s %5d  %s%s\n", is_chosen(k, choices, count) ? '*' : ' ', operator_name(op),
               k->priority, k->name, remark_on(k));
  }
  puts("\nchosen (dwconv with 96 channels)");
  for (size_t i = 0; i < count; i++) printf("  %-34s %s\n", choices[i].call, choices[i].kernel->name);
}

static void add_features(cJSON *object, const char *key, uint64_t features) {
  cJSON *names = cJSON_AddArrayToObject(object, key);
  for (uint64_t bit = 1; bit; bit <<= 1)
    if ((features & bit) && kern_feature_name(bit))
      cJSON_AddItemToArray(names, cJSON_CreateString(kern_feature_name(bit)));
}

static void add_cpu(cJSON *object, const kern_cpu_info *cpu) {
  json_add_text(object, "name", cpu->name);
  json_add_text(object, "id", cpu->id);
  add_features(object, "features", cpu->features);
  add_features(object, "lacks", ~cpu->features);
  cJSON_AddNumberToObject(object, "usable_cores", (double)cpu->usable_cores);
  cJSON_AddNumberToObject(object, "frequency_hz", (double)cpu->frequency_hz);
  cJSON_AddNumberToObject(object, "l1d_bytes", (double)cpu->l1d_bytes);
  cJSON_AddNumberToObject(object, "l2_bytes", (double)cpu->l2_bytes);
  cJSON_AddNumberToObject(object, "l3_bytes", (double)cpu->l3_bytes);
  cJSON_AddNumberToObject(object, "l1d_ways", (double)cpu->l1d_ways);
  cJSON_AddNumberToObject(object, "l2_ways", (double)cpu->l2_ways);
  cJSON_AddBoolToObject(object, "in_order", cpu->in_order);
}

static void print_json(kern_context *ctx, const choice *choices, size_t count) {
  cJSON *root = cJSON_CreateObject();
  json_add_text(root, "version", kern_version());
  add_cpu(cJSON_AddObjectToObject(root, "cpu"), kern_cpu());
  json_add_text(root, "isa", kern_context_isa(ctx));
  json_add_text(root, "cache", kern_context_cache(ctx));
  json_add_text(root, "tuning", kern_context_tuning(ctx));
  cJSON *plugins = cJSON_AddArrayToObject(root, "plugins"),
        *kernels = cJSON_AddArrayToObject(root, "kernels");
  const kern_plugin_info *p = NULL;
  for (size_t i = 0; (p = kern_plugin_at(ctx, i)) != NULL; i++) {
    cJSON *item = json_append_object(plugins);
    json_add_text(item, "name", p->name);
    json_add_text(item, "path", p->path);
    cJSON_AddBoolToObject(item, "loaded", p->skipped == NULL);
    json_add_text(item, "reason", p->skipped);
    add_features(item, "needs", p->features);
  }
  const kern_kernel_info *k = NULL;
  for (size_t i = 0; (k = kern_any_kernel_at(ctx, i)) != NULL; i++) {
    cJSON *item = json_append_object(kernels);
    json_add_text(item, "name", k->name);
    json_add_text(item, "plugin", k->plugin);
    json_add_text(item, "operator", operator_name(k->op));
    cJSON_AddNumberToObject(item, "priority", k->priority);
    cJSON_AddBoolToObject(item, "alias", (k->flags & KERN_KERNEL_ALIAS) != 0);
    cJSON_AddBoolToObject(item, "chosen", is_chosen(k, choices, count));
  }
  cJSON *chosen = cJSON_AddObjectToObject(root, "chosen");
  for (size_t i = 0; i < count; i++) json_add_text(chosen, choices[i].call, choices[i].kernel->name);
  json_print_and_delete(root);
}

int command_info(const settings *s) {
  if (s->model) return command_info_on_model(s);
  if (s->shape.channels) return command_info_on_layer(s);
  kern_context *ctx = open_context(&s->context, NULL);
  choice choices[MAX_CHOICES];
  const size_t count = typical_choices(ctx, choices);
  (s->json ? print_json : print_text)(ctx, choices, count);
  kern_context_destroy(ctx);
  return EXIT_SUCCESS;
}
