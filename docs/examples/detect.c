/* Finds objects in a stream of pictures, with a quantized .tflite detector such as SSD MobileNet:
 *
 *     ffmpeg -i street.mp4 -s 300x300 -f rawvideo -pix_fmt rgb24 - | detect ssd.tflite
 *
 * For each object it prints the picture's number, the class, the score, and the box's left, top, right and
 * bottom as shares of the picture. */
#include <kern/model.h>
#include <stdio.h>
#include <stdlib.h>

enum { OUTPUTS = 4 };
static const float least_score = 0.5F;

/* Converters order and name a detector's outputs in their own ways, so these go by what they hold. */
typedef struct {
  size_t boxes, classes, scores, count;
} places;

static bool find_output(const kern_model *model, kern_content content, size_t *place) {
  const kern_tensor_info *t = NULL;
  for (*place = 0; (t = kern_model_output(model, *place)) != NULL; ++*place)
    if (t->meaning.content == content) return t->type == KERN_TYPE_F32;
  return false;
}

static bool is_detector(const kern_model *model, places *at) {
  const kern_tensor_info *picture = kern_model_input(model, 0);
  return picture && picture->type == KERN_TYPE_U8 && !kern_model_input(model, 1) &&
         !kern_model_output(model, OUTPUTS) && find_output(model, KERN_CONTENT_BOXES, &at->boxes) &&
         find_output(model, KERN_CONTENT_BOX_CLASSES, &at->classes) &&
         find_output(model, KERN_CONTENT_BOX_SCORES, &at->scores) &&
         find_output(model, KERN_CONTENT_BOX_COUNT, &at->count) &&
         kern_model_output(model, at->boxes)->meaning.box_form == KERN_BOX_SIDES;
}

static void print_objects(const kern_model *model, const places *at, const kern_tensor *outputs,
                          size_t picture) {
  const uint8_t *order = kern_model_output(model, at->boxes)->meaning.box_order;
  const float *boxes = outputs[at->boxes].data, *classes = outputs[at->classes].data,
              *scores = outputs[at->scores].data, *count = outputs[at->count].data;
  for (size_t i = 0; i < (size_t)*count; i++) {
    const float *box = boxes + 4 * i;
    if (scores[i] >= least_score)
      printf("%zu %g %.3f %.3f %.3f %.3f %.3f\n", picture, classes[i], scores[i], box[order[0]],
             box[order[1]], box[order[2]], box[order[3]]);
  }
}

/* Returns NULL, or why it has failed. */
static const char *watch(FILE *pictures, const kern_model *model, kern_runner *runner) {
  places at;
  if (!is_detector(model, &at)) return "this example takes a detector of one uint8 picture";
  const kern_tensor_info *t = kern_model_input(model, 0);
  void *pixels = malloc(t->bytes);
  const char *failure = pixels ? NULL : "out of memory";
  for (size_t number = 0, bytes; !failure && (bytes = fread(pixels, 1, t->bytes, pictures)) > 0; number++) {
    kern_tensor outputs[OUTPUTS];
    if (bytes < t->bytes)
      failure = "the last picture is cut short, or the pictures have another size than the model's";
    else if (kern_runner_run(runner, &(kern_tensor){t->type, t->rank, t->shape, pixels}, outputs) != KERN_OK)
      failure = kern_last_error();
    else
      print_objects(model, &at, outputs, number);
  }
  free(pixels);
  return failure;
}

int main(int argc, char **argv) {
  const kern_context_options options = {.struct_size = sizeof options, .threads = KERN_THREADS_AUTO};
  kern_context *ctx = NULL;
  kern_model *model = NULL;
  kern_runner *runner = NULL;
  const bool is_ready = kern_context_create(&options, &ctx) == KERN_OK &&
                        kern_model_load(ctx, argc > 1 ? argv[1] : "ssd.tflite", NULL, &model) == KERN_OK &&
                        kern_runner_create(model, &runner) == KERN_OK;
  if (is_ready && kern_context_warning(ctx)) fprintf(stderr, "%s\n", kern_context_warning(ctx));
  const char *failure = is_ready ? watch(stdin, model, runner) : kern_last_error();
  if (failure) fprintf(stderr, "%s\n", failure);
  kern_runner_destroy(runner);
  kern_model_destroy(model);
  kern_context_destroy(ctx);
  return failure != NULL;
}
