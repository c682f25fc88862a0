/* Finds speech with Silero VAD, inside a real-time audio callback. It prints when speech starts and stops:
 *
 *     sox talk.wav -t f32 -r 16000 -c 1 - | voice silero_vad.onnx
 *
 * The model is in the silero-vad package on PyPI. Each run takes a frame and the state that the last gave. */
#include <kern/model.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { RATE = 16000, FRAME = 512, OVERLAP = 64, STATE_WIDTH = 128, INPUTS = 3, OUTPUTS = 2 };

typedef struct {
  kern_runner *runner;
  kern_tensor inputs[INPUTS], outputs[OUTPUTS];
  size_t state_in, state_out, probability; /* places among those */
  float window[OVERLAP + FRAME];           /* the end of the last frame, and then the next */
  size_t filled;
  atomic_bool is_speech, has_failed; /* for other threads to read */
} detector;

static kern_status run_frame(detector *d) {
  const kern_status status = kern_runner_run(d->runner, d->inputs, d->outputs);
  if (status == KERN_OK) d->inputs[d->state_in] = d->outputs[d->state_out];
  return status;
}

/* The audio thread calls this, with any number of samples. It never allocates, locks or prints. */
static void on_audio(detector *d, const float *samples, size_t count) {
  for (size_t i = 0; i < count && !d->has_failed; i++) {
    d->window[OVERLAP + d->filled++] = samples[i];
    if (d->filled < FRAME) continue;
    d->has_failed = run_frame(d) != KERN_OK;
    /* Stopping takes a lower probability than starting, so that the answer does not flicker. */
    d->is_speech = *(const float *)d->outputs[d->probability].data > (d->is_speech ? 0.35F : 0.5F);
    memcpy(d->window, d->window + FRAME, OVERLAP * sizeof *d->window);
    d->filled = 0;
  }
}

/* All that may be slow happens here, before the audio starts. */
static kern_status prepare(const kern_model *model, detector *d) {
  static const size_t window_shape[] = {1, OVERLAP + FRAME}, state_shape[] = {2, 1, STATE_WIDTH};
  static const float first_state[2][STATE_WIDTH];
  static const int64_t rate = RATE;
  size_t window_in = 0, rate_in = 0;
  kern_status status = kern_model_find_input(model, "input", &window_in);
  if (status == KERN_OK) status = kern_model_find_input(model, "state", &d->state_in);
  if (status == KERN_OK) status = kern_model_find_input(model, "sr", &rate_in);
  if (status == KERN_OK) status = kern_model_find_output(model, "output", &d->probability);
  if (status == KERN_OK) status = kern_model_find_output(model, "stateN", &d->state_out);
  if (status == KERN_OK) status = kern_runner_create(model, &d->runner);
  if (status != KERN_OK) return status;

  const kern_tensor silence = {KERN_TYPE_F32, 3, state_shape, first_state};
  d->inputs[window_in] = (kern_tensor){KERN_TYPE_F32, 2, window_shape, d->window};
  d->inputs[rate_in] = (kern_tensor){KERN_TYPE_I64, 0, NULL, &rate};
  d->inputs[d->state_in] = silence;
  /* Only a runner's first two runs allocate. */
  for (int run = 0; run < 2 && status == KERN_OK; run++) status = run_frame(d);
  d->inputs[d->state_in] = silence;
  return status;
}

/* This stands in for a sound card, which would deliver 10 ms at a time on a thread of its own. */
static void listen_to(FILE *sound, detector *d) {
  float samples[RATE / 100];
  bool was_speech = false;
  for (size_t heard = 0, count; (count = fread(samples, sizeof *samples, RATE / 100, sound)) > 0;) {
    on_audio(d, samples, count);
    heard += count;
    if (d->is_speech == was_speech) continue;
    was_speech = !was_speech;
    printf("%.2f s: speech %s\n", (double)heard / RATE, was_speech ? "starts" : "stops");
  }
}

int main(int argc, char **argv) {
  static detector d;
  kern_model *model = NULL;
  /* The default context has no threads, which a callback could have to wait for. */
  kern_status status = kern_model_load(NULL, argc > 1 ? argv[1] : "silero_vad.onnx", NULL, &model);
  if (kern_context_warning(NULL)) fprintf(stderr, "%s\n", kern_context_warning(NULL));
  const bool has_more = kern_model_input(model, INPUTS) || kern_model_output(model, OUTPUTS);
  if (status == KERN_OK && !has_more) status = prepare(model, &d);
  if (status == KERN_OK && !has_more) listen_to(stdin, &d);
  const bool has_failed = status != KERN_OK || has_more || d.has_failed;
  if (has_failed)
    fprintf(stderr, "%s\n", has_more ? "it has more inputs or outputs than Silero VAD" : kern_last_error());
  kern_runner_destroy(d.runner);
  kern_model_destroy(model);
  return has_failed;
}
