/* Descriptors with any values. What the checks let through must run, and be right. */
#include "fuzz.h"

#include "testkit/kernel_check.h"

#include <stdio.h>
#include <string.h>

enum { ROOM = 1 << 14 }; /* elements of constants that are really there */

typedef struct {
  const uint8_t *next, *end;
} source;

static uint8_t byte(source *s) { return s->next < s->end ? *s->next++ : 0; }

/* Mostly small, sometimes next to a power of two. */
static size_t number(source *s) {
  const uint8_t kind = byte(s);
  return kind < 192 ? kind % 48 : (size_t)((UINT64_C(1) << (kind - 192)) + (uint64_t)(int8_t)byte(s));
}

static uint32_t word(source *s) { return (uint32_t)number(s); }

static double real(source *s) {
  const uint64_t bits = (uint64_t)byte(s) << 56 | (uint64_t)byte(s) << 48;
  double value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static void draw(problem *p, source *s) {
  kern_dwconv_desc *d = &p->layer;
  kern_pointwise_desc *pw = &p->pointwise;
  kern_requantize_desc *q = &p->requantize;
  p->op = (kern_operator)(KERN_OPERATOR_REQUANTIZE + byte(s) % 4);
  d->type = (kern_type)(p->op == KERN_OPERATOR_POINTWISE ? 0 : byte(s) % 4);
  uint32_t *words[] = {&d->multiplier,   &d->kernel_height,   &d->kernel_width,   &d->stride_height,
                       &d->stride_width, &d->dilation_height, &d->dilation_width, &d->pad_top,
                       &d->pad_left,     &d->pad_bottom,      &d->pad_right};
  for (size_t i = 0; i < COUNT_OF(words); i++) *words[i] = word(s);
  d->channels = pw->input_channels = number(s);
  p->outputs = pw->output_channels = number(s);
  d->input_pixel_stride = pw->input_pixel_stride = number(s);
  d->output_pixel_stride = pw->output_pixel_stride = number(s);
  d->padding = (kern_padding)(byte(s) % 3);
  d->weight_layout = (kern_weight_layout)(byte(s) % 3);
  d->clamp = pw->clamp = byte(s) & 1;
  d->min = pw->min = (float)real(s);
  d->max = pw->max = (float)real(s);
  d->input_zero_point = (int32_t)word(s);
  d->weight_zero_point = (int32_t)word(s);
  p->batch = 1;
  p->height = number(s);
  p->width = p->n = number(s);
  if (d->type == KERN_TYPE_F32) return;
  *q = (kern_requantize_desc){
      .scheme = (kern_requantize_scheme)(byte(s) % 6), .type = d->type, .clamp = byte(s) & 1};
  q->scale = real(s);
  q->zero_point = (int32_t)word(s);
  q->min = (int32_t)word(s);
  q->max = (int32_t)word(s);
}

/* Whether the library accepts it, and it is small enough to run. */
static bool is_runnable(problem p) {
  static const float constants[ROOM];
  kern_dwconv_desc *d = &p.layer;
  const double outputs = (double)d->channels * (d->multiplier ? d->multiplier : 1),
               taps = (double)d->kernel_height * d->kernel_width;
  const double weights = p.op == KERN_OPERATOR_DWCONV ? outputs * taps
                                                      : (double)d->channels * (double)p.outputs *
                                                            (p.op == KERN_OPERATOR_CONV ? taps : 1);
  if (weights > ROOM && weights <= KERN_MAX_WEIGHTS) return false; /* it would be believed, and read */
  d->struct_size = sizeof *d;
  p.pointwise.struct_size = sizeof p.pointwise;
  p.requantize.struct_size = sizeof p.requantize;
  d->weights = p.pointwise.weights = constants;
  d->requantize = d->type == KERN_TYPE_F32 ? NULL : &p.requantize;
  instance made;
  size_t height = 1, width = p.n;
  kern_status status = instance_create(&p, NULL, &made);
  if (status == KERN_OK && p.op == KERN_OPERATOR_DWCONV)
    status = kern_dwconv_output_size(made.op, p.height, p.width, &height, &width);
  if (status == KERN_OK && p.op == KERN_OPERATOR_CONV)
    status = kern_conv_output_size(made.op, p.height, p.width, &height, &width);
  instance_destroy(&made);
  EXPECT(status == KERN_OK || (status == KERN_ERROR_ARGUMENT && kern_last_error()[0]));
  const double pixel = weights + (double)d->input_pixel_stride + (double)d->output_pixel_stride + 1;
  return status == KERN_OK && p.n > 0 && height > 0 &&
         ((double)height * (double)width + (double)p.height * (double)p.width) * pixel < 100000;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  problem p = {0};
  draw(&p, &(source){data, data + size});
  if (!is_runnable(p) || !problem_allocate(&p, PLACE_BEFORE_GUARD)) return 0;
  problem_fill(&p, &(rng){size});
  instance made;
  char complaint[256];
  EXPECT(instance_create(&p, NULL, &made) == KERN_OK);
  if (!check_instance(&made, complaint, sizeof complaint)) {
    fprintf(stderr, "%s: %s\n", made.kernel->name, complaint);
    abort();
  }
  instance_destroy(&made);
  problem_destroy(&p);
  return 0;
}
