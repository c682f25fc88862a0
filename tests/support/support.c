#include "support/support.h"

#include <math.h>

#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

void assert_contains(const char *text, const char *part, const char *file, int line) {
  if (text && strstr(text, part)) return;
  print_error("\"%s\" lacks \"%s\"\n", text ? text : "(NULL)", part);
  _fail(file, line);
}

kern_context *make_context(const kern_context_options *options) {
  kern_context *ctx = NULL;
  ASSERT_OK(kern_context_create(options, &ctx));
  return ctx;
}

bool is_loaded(const char *name) {
  const kern_plugin_info *p = NULL;
  for (size_t i = 0; (p = kern_plugin_at(NULL, i)) != NULL; i++)
    if (strcmp(p->name, name) == 0 && !p->skipped) return true;
  return false;
}

bool is_under_test(const char *plugin) {
  const char *only = getenv("KERN_TEST_ONLY");
  if (only == NULL || strcmp(plugin, "scalar") == 0) return true;
  for (; *only; only += *only == ',') {
    const size_t length = strcspn(only, ",");
    if (strncmp(plugin, only, length) == 0) return true;
    only += length;
  }
  return false;
}

void for_each_isa(void (*visit)(kern_context *ctx, void *argument), void *argument) {
  const kern_plugin_info *plugin = NULL;
  size_t visited = 0;
  for (size_t i = 0; (plugin = kern_plugin_at(NULL, i)) != NULL; i++) {
    if (plugin->skipped || !is_under_test(plugin->name)) continue;
    kern_context *ctx = make_context(OPTIONS(.isa = plugin->name));
    assert_string_equal(kern_context_isa(ctx), plugin->name);
    visit(ctx, argument);
    kern_context_destroy(ctx);
    visited++;
  }
  assert_true(visited > 0);
}

size_t test_cases(void) {
  const char *given = getenv("KERN_TEST_CASES");
  return given ? strtoul(given, NULL, 10) : 200;
}

bool is_quick_run(void) { return test_cases() < 100; }

problem square_layer(kern_type type, size_t side, size_t channels, uint32_t taps, uint32_t stride) {
  problem p = square_dwconv(type, side, channels, taps, stride, taps / 2);
  if (type == KERN_TYPE_F32) return p;
  p.layer.input_zero_point = type == KERN_TYPE_U8 ? 125 : -3;
  p.layer.weight_zero_point = type == KERN_TYPE_U8 ? 128 : 0;
  p.requantize = (kern_requantize_desc){
      .type = type, .scale = 0.005 / taps, .zero_point = type == KERN_TYPE_U8 ? 130 : 2};
  return p;
}

void prepare(problem *p) {
  assert_true(problem_allocate(p, PLACE_BEFORE_GUARD));
  problem_fill(p, &(rng){7});
}

void run_once(const problem *p, kern_context *ctx) {
  instance i;
  ASSERT_OK(instance_create(p, ctx, &i));
  problem_reset_output(p);
  ASSERT_OK(instance_run(&i));
  instance_destroy(&i);
}

void *copy_of_output(const problem *p) {
  return memcpy(checked_calloc(p->output.bytes, 1), p->output.data, p->output.bytes);
}

const char *assert_right(const problem *p, kern_context *ctx) {
  instance i;
  char complaint[256], description[384];
  ASSERT_OK(instance_create(p, ctx, &i));
  const char *name = i.kernel->name;
  problem_describe(p, description, sizeof description);
  if (!check_instance(&i, complaint, sizeof complaint))
    FAIL_TEST("%s on %s: %s", name, description, complaint);
  instance_destroy(&i);
  return name;
}

int status_in_child(int (*body)(const void *argument), const void *argument) {
  const pid_t child = fork();
  if (child == 0) {
    static const int caught_by_cmocka[] = {SIGFPE, SIGILL, SIGSEGV, SIGBUS};
    for (size_t i = 0; i < COUNT_OF(caught_by_cmocka); i++) signal(caught_by_cmocka[i], SIG_DFL);
    alarm(60);
    _exit(body(argument));
  }
  int status = 0;
  assert_int_equal(waitpid(child, &status, 0), child);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static char scratch_folder[] = "/tmp/kern-test-XXXXXX";
static pid_t scratch_owner;

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *walk) {
  (void)status, (void)kind, (void)walk;
  return remove(path);
}

static void remove_scratch(void) {
  if (getpid() == scratch_owner) nftw(scratch_folder, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_path(const char *name) {
  static char paths[8][PATH_MAX];
  static size_t next;
  if (scratch_owner == 0) {
    assert_non_null(mkdtemp(scratch_folder));
    scratch_owner = getpid();
    atexit(remove_scratch);
  }
  char *path = paths[next++ % COUNT_OF(paths)];
  snprintf(path, PATH_MAX, "%s/%s", scratch_folder, name);
  return path;
}

void write_file(const char *path, const void *data, size_t bytes) {
  FILE *file = fopen(path, "wb");
  if (file == NULL || fwrite(data, 1, bytes, file) != bytes || fclose(file) != 0)
    FAIL_TEST("%s cannot be written", path);
}

char *read_file(const char *path, size_t *bytes) {
  FILE *file = fopen(path, "rb");
  if (file == NULL) return NULL;
  fseek(file, 0, SEEK_END);
  *bytes = (size_t)ftell(file);
  rewind(file);
  char *data = checked_calloc(*bytes + 1, 1);
  assert_int_equal(fread(data, 1, *bytes, file), *bytes);
  fclose(file);
  return data;
}

void compare_every_kernel(const problem *given) {
  void *outputs[KERN_KERNEL_ARITHMETIC + 1] = {NULL};
  const kern_kernel_info *kernel = NULL;
  size_t count = 0;
  for (size_t k = 0; (kernel = kern_any_kernel_at(NULL, k)) != NULL; k++) {
    if (kernel->op != given->op || !is_under_test(kernel->plugin)) continue;
    problem p = *given;
    p.layer.kernel = p.pointwise.kernel = kernel->name;
    instance i;
    if (instance_create(&p, NULL, &i) != KERN_OK) continue;
    void **known = &outputs[kernel->flags & KERN_KERNEL_ARITHMETIC];
    if (*known == NULL) {
      assert_right(&p, NULL);
      *known = copy_of_output(&p);
    }
    problem_reset_output(&p);
    ASSERT_OK(instance_run(&i));
    if (memcmp(*known, p.output.data, p.output.bytes) != 0)
      FAIL_TEST("%s differs from its peers", kernel->name);
    instance_destroy(&i);
    count++;
  }
  assert_true(count > 0);
  for (size_t k = 0; k < COUNT_OF(outputs); k++) free(outputs[k]);
}

void right_on_every_isa(problem p) {
  prepare(&p);
  compare_every_kernel(&p);
  problem_destroy(&p);
}

problem dense_layer(kern_type type, size_t side, size_t inputs, size_t outputs, uint32_t taps,
                    uint32_t stride) {
  problem p = square_layer(type, side, inputs, taps, stride);
  p.op = KERN_OPERATOR_CONV;
  p.outputs = outputs;
  p.requantize.scale /= sqrt((double)inputs); /* so that few outputs saturate */
  return p;
}

problem with_residual(problem p, bool in_place) {
  p.has_residual = true;
  p.in_place = in_place;
  p.sum = (kern_residual_desc){.convolution_scale = 0.07,
                               .residual_scale = 0.09,
                               .sum_scale = 0.13,
                               .residual_zero_point = 3,
                               .sum_zero_point = 5};
  return p;
}

problem with_activation(problem p, kern_activation kind) {
  p.layer.clamp = false;
  p.activation = (kern_activation_desc){
      .kind = kind, .input_scale = 0.06, .slope_scale = 0.004, .output_scale = 0.05, .output_zero_point = 9};
  return p;
}
