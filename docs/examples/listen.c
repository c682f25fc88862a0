/* Runs a model on a stream of floats, a frame at a time, and prints the first value of each result:
 *
 *     sox speech.wav -t f32 - | listen model.onnx
 *
 * The model's first input is a frame. A second one is state, which its second output gives back. */
#include <kern/model.h>
#include <stdio.h>
#include <stdlib.h>

static kern_tensor tensor_for(const kern_tensor_info *t, const void *data) {
  return (kern_tensor){t->type, t->rank, t->shape, data};
}

static kern_status listen_to(FILE *sound, const kern_model *model, kern_runner *runner) {
  const kern_tensor_info *frame = kern_model_input(model, 0), *state = kern_model_input(model, 1);
  void *samples = malloc(frame->bytes), *zeros = state ? calloc(1, state->bytes) : NULL;
  kern_tensor inputs[2] = {tensor_for(frame, samples)}, outputs[2] = {{0}};
  if (state) inputs[1] = tensor_for(state, zeros);
  kern_status status = KERN_OK;
  while (samples && fread(samples, frame->bytes, 1, sound) == 1) {
    status = kern_runner_run(runner, inputs, outputs);
    if (status != KERN_OK) break;
    printf("%g\n", *(const float *)outputs[0].data);
    inputs[1] = outputs[1];
  }
  free(zeros);
  free(samples);
  return status;
}

static bool can_listen(const kern_model *model) {
  const kern_tensor_info *frame = kern_model_input(model, 0), *result = kern_model_output(model, 0);
  return frame && frame->type == KERN_TYPE_F32 && result->type == KERN_TYPE_F32 && result->bytes > 0 &&
         !kern_model_input(model, 2) && !kern_model_output(model, 2);
}

int main(int argc, char **argv) {
  kern_model *model = NULL;
  kern_runner *runner = NULL;
  kern_status status = kern_model_load(NULL, argc > 1 ? argv[1] : "model.onnx", NULL, &model);
  if (status == KERN_OK) status = kern_runner_create(model, &runner);
  const bool fits = status == KERN_OK && can_listen(model);
  if (fits) status = listen_to(stdin, model, runner);
  if (status != KERN_OK) fprintf(stderr, "%s\n", kern_last_error());
  if (status == KERN_OK && !fits)
    fputs("this example takes a model of floats, with at most two inputs and outputs\n", stderr);
  kern_runner_destroy(runner);
  kern_model_destroy(model);
  return status != KERN_OK || !fits;
}
