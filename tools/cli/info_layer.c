/* `kern info --shape`: which code a layer would run, and why. */
#include "cli/bench/layers.h"
#include "cli/commands.h"
#include "cli/contexts.h"
#include "cli/json.h"

#include <stdlib.h>

int command_info_on_layer(const settings *s) {
  kern_context_options options = s->context;
  if (s->warm || s->cold) options.cache = s->cold ? "cold" : "warm";
  kern_context *ctx = open_context(&options, NULL);
  problem p = given_layer(s);
  prepare_problem(s, &p);
  instance i;
  require(instance_create(&p, ctx, &i));
  require(instance_run(&i)); /* leaves the tensors where back-to-back calls find them */

  char shape[384];
  problem_describe(&p, shape, sizeof shape);
  const char *reason = NULL, *path = instance_path(&i, &reason)->name;
  const char *const lines[][2] = {{"shape", shape},
                                  {"cache", kern_context_cache(ctx)},
                                  {"kernel", i.kernel->name},
                                  {"path", path},
                                  {"reason", reason}};
  cJSON *root = s->json ? cJSON_CreateObject() : NULL;
  for (size_t line = 0; line < COUNT_OF(lines); line++)
    if (root)
      json_add_text(root, lines[line][0], lines[line][1]);
    else
      printf("%-7s %s\n", lines[line][0], lines[line][1]);
  if (root) json_print_and_delete(root);
  instance_destroy(&i);
  problem_destroy(&p);
  kern_context_destroy(ctx);
  return EXIT_SUCCESS;
}
