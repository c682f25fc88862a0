/* Runs a model of one input and one output on zeros: model FILE.tflite */
#include <kern/model.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  kern_model *model = NULL;
  if (kern_model_load(NULL, argc > 1 ? argv[1] : "model.tflite", NULL, &model) != KERN_OK) {
    fprintf(stderr, "%s\n", kern_last_error());
    return 1;
  }
  const kern_tensor_info *in = kern_model_input(model, 0), *out = kern_model_output(model, 0);
  int status = 1;
  if (in == NULL || kern_model_input(model, 1) || kern_model_output(model, 1)) {
    fputs("this example takes a model of one input and one output\n", stderr);
  } else {
    void *input = calloc(1, in->bytes), *output = malloc(out->bytes),
         *workspace = malloc(kern_model_workspace_size(model));
    const void *inputs[] = {input};
    status = kern_model_run(model, inputs, &output, workspace) != KERN_OK; /* it also refuses NULL buffers */
    if (status)
      fprintf(stderr, "%s\n", kern_last_error());
    else
      printf("%zu bytes in, %zu bytes out\n", in->bytes, out->bytes);
    free(workspace);
    free(output);
    free(input);
  }
  kern_model_destroy(model);
  return status;
}
