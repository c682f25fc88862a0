/* Results from TensorFlow Lite, XNNPACK and QNNPACK, read in place from $KERN_TEST_DATA. */
#include "support/support.h"

#include <limits.h>
#include <math.h>

enum { MAX_CELLS = 32 };

static char *data_file(const char *name, size_t *bytes) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s",
           getenv("KERN_TEST_DATA") ? getenv("KERN_TEST_DATA") : DEFAULT_DATA_FOLDER, name);
  return read_file(path, bytes);
}

static char *required_file(const char *name, size_t *bytes) {
  char *data = data_file(name, bytes);
  if (data == NULL) FAIL_TEST("%s is missing", name);
  return data;
}

typedef struct {
  char *text, *rest;
  char *names[MAX_CELLS], *cells[MAX_CELLS];
} table;

static bool next_row(table *t, char **cells) {
  char *line = strsep(&t->rest, "\n");
  if (line == NULL || line[0] == '\0') return false;
  line[strcspn(line, "\r")] = '\0';
  for (size_t i = 0; i < MAX_CELLS; i++) cells[i] = strsep(&line, ",");
  return true;
}

static table open_table(const char *name) {
  size_t bytes = 0;
  table t = {0};
  t.text = t.rest = required_file(name, &bytes);
  assert_true(next_row(&t, t.names));
  return t;
}

static const char *cell(const table *t, const char *name) {
  for (size_t i = 0; i < MAX_CELLS && t->names[i]; i++)
    if (strcmp(t->names[i], name) == 0 && t->cells[i]) return t->cells[i];
  FAIL_TEST("there is no column %s", name);
}

static double number(const table *t, const char *name) { return strtod(cell(t, name), NULL); }
static uint32_t count(const table *t, const char *name) { return (uint32_t)number(t, name); }

static problem dwconv_row(const table *t) {
  const kern_type type = strcmp(cell(t, "type"), "f32") == 0  ? KERN_TYPE_F32
                         : strcmp(cell(t, "type"), "s8") == 0 ? KERN_TYPE_S8
                                                              : KERN_TYPE_U8;
  problem p = {.op = KERN_OPERATOR_DWCONV,
               .batch = count(t, "batch"),
               .height = count(t, "height"),
               .width = count(t, "width"),
               .layer = {.type = type,
                         .channels = count(t, "channels"),
                         .multiplier = count(t, "multiplier"),
                         .kernel_height = count(t, "kernel_height"),
                         .kernel_width = count(t, "kernel_width"),
                         .stride_height = count(t, "stride_height"),
                         .stride_width = count(t, "stride_width"),
                         .dilation_height = count(t, "dilation_height"),
                         .dilation_width = count(t, "dilation_width"),
                         .pad_top = count(t, "pad_top"),
                         .pad_left = count(t, "pad_left"),
                         .pad_bottom = count(t, "pad_bottom"),
                         .pad_right = count(t, "pad_right"),
                         .clamp = type == KERN_TYPE_F32,
                         .min = (float)number(t, "min"),
                         .max = (float)number(t, "max"),
                         .input_zero_point = (int32_t)number(t, "input_zero_point"),
                         .weight_zero_point = (int32_t)number(t, "weight_zero_point")}};
  if (type != KERN_TYPE_F32)
    p.requantize = (kern_requantize_desc){
        .scheme = strcmp(cell(t, "scheme"), "tflite") == 0 ? KERN_REQUANTIZE_TFLITE : KERN_REQUANTIZE_FP32,
        .type = type,
        .channels = p.layer.channels * p.layer.multiplier,
        .zero_point = (int32_t)number(t, "output_zero_point"),
        .clamp = true,
        .min = (int32_t)number(t, "min"),
        .max = (int32_t)number(t, "max")};
  return p;
}

/* Fills the problem from its file, and returns the expected output. */
static buffer load_case(const char *name, const problem *p) {
  char path[128];
  size_t bytes = 0, at = 0;
  snprintf(path, sizeof path, "dwconv/%s.bin", name);
  char *file = required_file(path, &bytes);
  const buffer expected = buffer_create(p->output.bytes, PLACE_ALIGNED);
  const buffer *parts[] = {&p->input, &p->weights, &p->bias, &p->scales, &expected};
  for (size_t i = 0; i < COUNT_OF(parts); at += parts[i++]->bytes) {
    assert_true(at + parts[i]->bytes <= bytes);
    if (parts[i]->bytes) memcpy(parts[i]->data, file + at, parts[i]->bytes);
  }
  assert_int_equal(at, bytes);
  free(file);
  return expected;
}

static void dwconv_cases(kern_context *ctx, void *argument) {
  (void)argument;
  table t = open_table("dwconv.csv");
  size_t rows = 0, height = 0, width = 0;
  for (; next_row(&t, t.cells); rows++) {
    problem p = dwconv_row(&t);
    assert_true(problem_allocate(&p, PLACE_BEFORE_GUARD));
    buffer expected = load_case(cell(&t, "name"), &p);
    instance run;
    ASSERT_OK(instance_create(&p, ctx, &run));
    ASSERT_OK(kern_dwconv_output_size(run.op, p.height, p.width, &height, &width));
    assert_int_equal(height, count(&t, "output_height"));
    assert_int_equal(width, count(&t, "output_width"));
    problem_reset_output(&p);
    ASSERT_OK(instance_run(&run));
    bool right = p.layer.type == KERN_TYPE_F32 || memcmp(p.output.data, expected.data, expected.bytes) == 0;
    for (size_t i = 0; p.layer.type == KERN_TYPE_F32 && i < expected.bytes / sizeof(float); i++)
      right &= fabsf(((float *)p.output.data)[i] - ((float *)expected.data)[i]) <= 1e-4f;
    if (!right) FAIL_TEST("%s is wrong on %s", run.kernel->name, cell(&t, "name"));
    instance_destroy(&run);
    buffer_destroy(&expected);
    problem_destroy(&p);
  }
  assert_true(rows > 0);
  free(t.text);
}

static void requantize_cell(kern_context *ctx, const table *t, kern_requantize_scheme scheme,
                            kern_type type) {
  enum { COPIES = 67 }; /* a whole step of the widest vectors, and a tail */
  const int32_t offset = type == KERN_TYPE_S8 ? 128 : 0;
  const kern_requantize_desc desc = {.struct_size = sizeof desc,
                                     .scheme = scheme,
                                     .type = type,
                                     .scale = number(t, "scale"),
                                     .zero_point = (int32_t)count(t, "zero_point") - offset,
                                     .clamp = true,
                                     .min = (int32_t)count(t, "min") - offset,
                                     .max = (int32_t)count(t, "max") - offset};
  int32_t input[COPIES];
  uint8_t output[COPIES];
  const uint8_t expected = (uint8_t)((int32_t)count(t, scheme_name(scheme)) - offset);
  input[0] = (int32_t)number(t, "input");
  for (size_t i = 1; i < COPIES; i++) input[i] = input[0];
  kern_requantizer *op = NULL;
  ASSERT_OK(kern_requantizer_create(ctx, &desc, &op));
  ASSERT_OK(kern_requantize(op, COPIES, input, output));
  for (size_t i = 0; i < COPIES; i++)
    if (output[i] != expected)
      FAIL_TEST("%s, %s: %d at scale %s gave %d, not %d", kern_requantizer_kernel(op)->name,
                scheme_name(scheme), input[0], cell(t, "scale"), output[i], expected);
  kern_requantizer_destroy(op);
}

static void requantize_cases(kern_context *ctx, void *argument) {
  (void)argument;
  table t = open_table("requantize.csv");
  size_t checked = 0;
  while (next_row(&t, t.cells))
    for (kern_requantize_scheme scheme = KERN_REQUANTIZE_FP32; scheme <= KERN_REQUANTIZE_TFLITE; scheme++)
      for (kern_type type = KERN_TYPE_S8; type <= KERN_TYPE_U8 && cell(&t, scheme_name(scheme))[0];
           type++, checked++)
        requantize_cell(ctx, &t, scheme, type);
  assert_true(checked > 0);
  free(t.text);
}

static void window_cases(kern_context *ctx, void *argument) {
  (void)argument;
  enum { FRAMES = 49, LENGTH = 480, HOP = 320 };
  static int16_t output[FRAMES * LENGTH];
  size_t bytes = 0;
  int16_t *speech = (int16_t *)required_file("window/speech.s16", &bytes),
          *hann = (int16_t *)required_file("window/hann.s16", &bytes);
  for (uint32_t shift = 8; shift <= 12; shift += 4) {
    char *expected =
        required_file(shift == 8 ? "window/expected-shift8.s16" : "window/expected-shift12.s16", &bytes);
    assert_int_equal(bytes, sizeof output);
    ASSERT_OK(kern_window_s16(ctx, FRAMES, LENGTH, speech, HOP, hann, shift, output));
    assert_memory_equal(output, expected, sizeof output);
    free(expected);
  }
  free(speech);
  free(hann);
}

TEST(dwconv_matches_other_libraries_on_every_isa) { for_each_isa(dwconv_cases, NULL); }
TEST(requantize_matches_other_libraries_on_every_isa) { for_each_isa(requantize_cases, NULL); }
TEST(window_matches_other_libraries_on_every_isa) { for_each_isa(window_cases, NULL); }

int main(void) {
  size_t bytes = 0;
  char *index = data_file("dwconv.csv", &bytes);
  if (index == NULL) {
    puts("SKIPPED: the expected results of other libraries are absent. Set KERN_TEST_DATA to their folder.");
    return SKIP_STATUS;
  }
  free(index);
  const struct CMUnitTest tests[] = {CASE(dwconv_matches_other_libraries_on_every_isa),
                                     CASE(requantize_matches_other_libraries_on_every_isa),
                                     CASE(window_matches_other_libraries_on_every_isa)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
