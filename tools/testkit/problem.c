#include "testkit/problem.h"

#include "testkit/draw.h"

#include <math.h>
#include <string.h>

// clang-format off
#define EACH_KIT(X) \
  X(rmax) X(window) X(requantize) X(dwconv) X(pointwise) X(conv) \
  X(add) X(subtract) X(multiply) X(prelu) X(hard_swish) X(logistic) X(swish) X(tanh) X(softmax) \
  X(lookup) X(quantize) X(dequantize) X(max_pool) X(average_pool) X(mean) X(resize) \
  X(unary) X(binary) X(reduce) X(winograd) X(matmul) X(transpose) X(dynamic_quantize) X(dynamic_conv) \
  X(arg_reduce) X(running_sum) X(fft) X(integer_lstm) X(standardize) X(lstm_gates) X(gru_gates) \
  X(product) X(attention) X(rms_norm) X(rotary) X(weighted_gather)
// clang-format on

#define DECLARE(name) extern const operator_kit name##_kit;
#define ADDRESS(name) &name##_kit,
EACH_KIT(DECLARE)
static const operator_kit *const kits[] = {EACH_KIT(ADDRESS)};

const operator_kit *kit_at(size_t index) { return index < COUNT_OF(kits) ? kits[index] : NULL; }

const operator_kit *kit_of(kern_operator op) {
  size_t i = 0;
  while (i + 1 < COUNT_OF(kits) && kits[i]->op != op) i++;
  return kits[i];
}

const char *problem_fault(const problem *p) {
  const layout out = problem_output_layout(p);
  const double pixels =
      fmax(1, (double)p->batch) * fmax((double)p->height * (double)p->width, (double)p->n + (double)p->hop);
  const double channels = (double)p->layer.channels + (double)p->pointwise.input_channels + 1;
  const double taps = kit_of(p->op)->multiply_adds ? (double)kit_of(p->op)->multiply_adds(p) : 0;
  if (fmax(pixels * channels, (double)out.rows * (double)out.length) >= (double)(PTRDIFF_MAX / 16) ||
      taps * (double)out.length > KERN_MAX_WEIGHTS)
    return "the shape is too large for memory";
  return out.rows == 0 ? "the padded image is smaller than the kernel" : NULL;
}

bool problem_allocate(problem *p, placement place) {
  if (problem_fault(p)) return false;
  const layout out = problem_output_layout(p);
  p->output = tensor_create(out.rows, out.length, out.stride, out.element_size, place);
  if (p->requantize.channels) p->scales = buffer_create(p->requantize.channels * sizeof(double), place);
  p->requantize.struct_size = sizeof p->requantize;
  p->requantize.scales = p->scales.data;
  kit_of(p->op)->allocate(p, place);
  return true;
}

void problem_destroy(problem *p) {
  buffer *all[] = {&p->input,    &p->weights, &p->bias,         &p->scales,     &p->slopes,
                   &p->residual, &p->output,  &p->block_scales, &p->zero_points};
  for (size_t i = 0; i < COUNT_OF(all); i++) buffer_destroy(all[i]);
}

static void fill(problem *p, bool for_checking, rng *r) {
  const bool is_float = problem_output_layout(p).is_float && p->layer.type == KERN_TYPE_F32;
  const buffer *all[] = {&p->input, &p->weights, &p->bias, &p->slopes, &p->residual};
  for (size_t b = 0; b < COUNT_OF(all); b++) {
    /* Those of a product have types of their own, so its kit fills them again. */
    const bool has_bytes = (p->op == KERN_OPERATOR_DYNAMIC_CONV || p->op == KERN_OPERATOR_PRODUCT) &&
                           (all[b] == &p->input || all[b] == &p->weights);
    (is_float && !has_bytes ? fill_floats : fill_bytes)(all[b], r);
  }
  if (!is_float) fill_integers(&p->bias, 1 << 13, r);
  const bool has_edge_scales = for_checking && one_in(r, 3);
  for (size_t c = 0; c < p->requantize.channels; c++)
    ((double *)p->scales.data)[c] =
        has_edge_scales ? draw_scale(0.002, r) : p->requantize.scale * (0.75 + 0.25 * random_unit(r));
  if (kit_of(p->op)->adjust) kit_of(p->op)->adjust(p, for_checking, r);
}

void problem_fill(problem *p, rng *r) { fill(p, false, r); }
void problem_fill_with_edge_values(problem *p, rng *r) { fill(p, true, r); }

void problem_reset_output(const problem *p) {
  memset(p->output.data, UNTOUCHED_BYTE, p->output.bytes);
  if (!p->in_place) return;
  const layout out = problem_output_layout(p);
  const char *operand = p->residual.data ? p->residual.data : p->input.data;
  for (size_t row = 0, at = 0; row < out.rows; row++, at += out.stride * out.element_size)
    memcpy((char *)p->output.data + at, operand + at, out.length * out.element_size);
}

bool problem_evict(const problem *p) { return buffer_evict(&p->input) && buffer_evict(&p->output); }

void problem_describe(const problem *p, char *text, size_t capacity) {
  const kern_requantize_desc *q = &p->requantize;
  FILE *to = checked_memory_stream(text, capacity);
  fprintf(to, "%s ", operator_name(p->op));
  kit_of(p->op)->describe(p, to);
  if (q->type != KERN_TYPE_F32)
    fprintf(to, ", %s to %s, scale %g, %zu scales", scheme_name(q->scheme), type_name(q->type), q->scale,
            q->channels);
  fprintf(to, "%s%s", p->has_residual ? ", residual" : "", p->in_place ? ", in place" : "");
  fclose(to);
}

kern_type draw_type(kern_operator op, uint32_t types, rng *r) {
  types = types & kit_of(op)->types ? types & kit_of(op)->types : kit_of(op)->types;
  kern_type type = KERN_TYPE_F32;
  do type = (kern_type)random_below(r, KERN_TYPE_F16 + 1);
  while (!(types & KERN_TYPE_BIT(type)));
  return type;
}

void problem_draw(problem *p, kern_operator op, uint32_t types, size_t index, rng *r) {
  *p = (problem){.op = op};
  kit_of(op)->draw(p, &(draw_request){r, draw_type(op, types, r), .index = index});
}

kern_status instance_create(const problem *p, kern_context *ctx, instance *made) {
  *made = (instance){.problem = p, .ctx = ctx};
  const kern_status status = kit_of(p->op)->create(made);
  return status == KERN_OK && made->kernel == NULL ? KERN_ERROR_ARGUMENT : status;
}

kern_status instance_run(const instance *i) { return kit_of(i->problem->op)->run(i); }

const kern_kernel_info *instance_path(const instance *i, const char **reason) {
  const operator_kit *kit = kit_of(i->problem->op);
  const char *unwanted = NULL;
  return kit->path ? kit->path(i, reason ? reason : &unwanted) : i->kernel;
}

void instance_destroy(instance *i) {
  if (i->op) kit_of(i->problem->op)->destroy(i->op);
  *i = (instance){0};
}
