/* Streams give what one call on the whole signal gives, however it is cut. */
#include "support/support.h"
#include "testkit/draw.h"

static problem causal_layer(rng *r, size_t index) {
  const uint32_t taps = random_between(r, 1, one_in(r, 4) ? 40 : 5),
                 dilation = one_in(r, 3) ? random_between(r, 2, 9) : 1;
  problem p = square_layer((kern_type)(index % 3), 1, one_in(r, 8) ? 1100 : random_between(r, 1, 70), 1, 1);
  kern_dwconv_desc *d = &p.layer;
  const uint32_t reach = (taps - 1) * dilation + 1;
  d->kernel_width = taps;
  d->dilation_width = dilation;
  d->stride_width = one_in(r, 2) ? 1 : random_between(r, 2, 7);
  d->pad_left = one_in(r, 4) ? random_below(r, reach) : reach - 1;
  d->input_pixel_stride = draw_pixel_stride(d->channels, r);
  d->output_pixel_stride = draw_pixel_stride(d->channels, r);
  if (d->type != KERN_TYPE_F32) d->input_zero_point = draw_in_type(d->type, r);
  p.width = reach + random_below(r, d->channels > 1000 ? 30 : 400);
  return one_in(r, 6) ? with_activation(p, KERN_ACTIVATION_HARD_SWISH) : p;
}

/* Each piece comes in a buffer of its own that ends at a guard page. */
static void push_in_pieces(const problem *p, kern_dwconv_stream *stream, rng *r) {
  const layout out = problem_output_layout(p);
  const size_t pitch = or_default(p->layer.input_pixel_stride, p->layer.channels) * out.element_size;
  const uint32_t longest = one_in(r, 2) ? 3 : (uint32_t)p->width;
  size_t written = 0;
  for (size_t done = 0; done < p->width;) {
    const size_t drawn = random_between(r, 0, longest),
                 steps = drawn < p->width - done ? drawn : p->width - done;
    buffer piece = {0};
    if (steps) {
      piece = tensor_create(steps, p->layer.channels, p->layer.input_pixel_stride, out.element_size,
                            PLACE_BEFORE_GUARD);
      memcpy(piece.data, (const char *)p->input.data + done * pitch, piece.bytes);
    }
    size_t outputs = SIZE_MAX;
    ASSERT_OK(kern_dwconv_stream_push(stream, steps, piece.data,
                                      (char *)p->output.data + written * out.stride * out.element_size,
                                      &outputs));
    assert_true(outputs * p->layer.stride_width < steps + p->layer.stride_width);
    written += outputs;
    done += steps;
    buffer_destroy(&piece);
  }
  assert_int_equal(written, out.rows);
}

static void try_random_cuts(kern_context *ctx, void *unused) {
  (void)unused;
  for (size_t index = 0; index < test_cases() / 5; index++) {
    rng r = {index};
    problem p = causal_layer(&r, index);
    prepare(&p);
    instance layer;
    ASSERT_OK(instance_create(&p, ctx, &layer));
    problem_reset_output(&p);
    ASSERT_OK(instance_run(&layer));
    void *whole = copy_of_output(&p);
    kern_dwconv_stream *stream = NULL;
    ASSERT_OK(kern_dwconv_stream_create(layer.op, &stream));
    instance_destroy(&layer); /* the stream keeps it alive */
    for (size_t round = 0; round < 2; round++) {
      problem_reset_output(&p);
      push_in_pieces(&p, stream, &r);
      char text[512];
      problem_describe(&p, text, sizeof text);
      if (memcmp(whole, p.output.data, p.output.bytes) != 0)
        FAIL_TEST("seed %zu on %s: %s", index, kern_context_isa(ctx), text);
      kern_dwconv_stream_reset(stream);
    }
    kern_dwconv_stream_destroy(stream);
    free(whole);
    problem_destroy(&p);
  }
}

TEST(a_signal_cut_at_random_gives_the_outputs_of_one_call) { for_each_isa(try_random_cuts, NULL); }

static const float weights[6] = {1, 10, 100};
#define LAYER(...)                                                                                           \
  (kern_dwconv_desc) {                                                                                       \
    sizeof(kern_dwconv_desc), .channels = 1, .kernel_width = 3, .weights = weights, __VA_ARGS__              \
  }

static kern_status open_stream(kern_dwconv_desc desc, kern_dwconv_stream **stream) {
  kern_dwconv *op = NULL;
  ASSERT_OK(kern_dwconv_create(NULL, &desc, &op));
  const kern_status status = kern_dwconv_stream_create(op, stream);
  kern_dwconv_destroy(op);
  return status;
}

TEST(layers_that_cannot_stream_are_refused) {
  kern_dwconv_stream *stream = NULL;
  ASSERT_REFUSED(open_stream(LAYER(.kernel_height = 2), &stream), "kernel_height is 2");
  ASSERT_REFUSED(open_stream(LAYER(.kernel_height = 1, .padding = KERN_PADDING_SAME), &stream),
                 "SAME padding");
  ASSERT_REFUSED(open_stream(LAYER(.kernel_height = 1, .pad_right = 1), &stream), "pad_right");
  ASSERT_REFUSED(open_stream(LAYER(.kernel_height = 1, .pad_top = 1), &stream), "pad_top");
  ASSERT_REFUSED(open_stream(LAYER(.kernel_height = 1, .pad_left = 3), &stream), "pad_left is 3");
  ASSERT_REFUSED(open_stream(LAYER(.kernel_height = 1), NULL), "stream is NULL");
  ASSERT_REFUSED(kern_dwconv_stream_create(NULL, &stream), "op is NULL");
  assert_null(stream);
  kern_dwconv_stream_reset(NULL);
  kern_dwconv_stream_destroy(NULL);
}

TEST(a_refused_push_changes_nothing) {
  kern_dwconv_stream *stream = NULL;
  ASSERT_OK(open_stream(LAYER(.kernel_height = 1, .pad_left = 2), &stream));
  float x[2] = {1, 2}, y[2] = {0};
  size_t outputs = 7;
  ASSERT_REFUSED(kern_dwconv_stream_push(NULL, 2, x, y, &outputs), "stream is NULL");
  ASSERT_REFUSED(kern_dwconv_stream_push(stream, 2, NULL, y, &outputs), "input is NULL");
  ASSERT_REFUSED(kern_dwconv_stream_push(stream, 2, x, NULL, &outputs), "output is NULL");
  ASSERT_REFUSED(kern_dwconv_stream_push(stream, 2, x, y, NULL), "output_steps is NULL");
  ASSERT_REFUSED(kern_dwconv_stream_push(stream, 2, x, x + 1, &outputs), "overlaps");
  ASSERT_REFUSED(kern_dwconv_stream_push(stream, SIZE_MAX, x, y, &outputs), "steps is");
  assert_true(outputs == 7 && y[0] == 0);
  ASSERT_OK(kern_dwconv_stream_push(stream, 2, x, y, &outputs));
  assert_true(outputs == 2 && y[0] == 100 && y[1] == 210);
  kern_dwconv_stream_destroy(stream);
}

RUN_TESTS(CASE(a_signal_cut_at_random_gives_the_outputs_of_one_call),
          CASE(layers_that_cannot_stream_are_refused), CASE(a_refused_push_changes_nothing))
