/* oneDNN's primitives, with weights reordered outside the timing and the clamp and residual fused. Networks
 * run both in NHWC and in the blocked layout that it prefers. */
#include "cli/peers/onednn_api.h"
#include "cli/peers/plan.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_STEPS = MAX_LAYERS + 2, MAX_ARGUMENTS = 5, MAX_LAYOUTS = 5 * MAX_STEPS };

typedef struct {
  dnnl_primitive_t primitive;
  dnnl_exec_arg_t arguments[MAX_ARGUMENTS];
  int count;
} step;

typedef struct {
  dnnl_engine_t engine;
  dnnl_stream_t stream;
  step steps[MAX_STEPS];
  size_t count;
  buffer activations[ACTIVATION_BUFFERS];
  stored_layout layouts[MAX_LAYOUTS];
  size_t layout_count;
  memory_layout latest;      /* what the last step wrote */
  bool takes_inner_products; /* in place of 1x1 convolutions */
} program;

static void execute(const program *p, const step *s) {
  dnnl_primitive_execute(s->primitive, p->stream, s->count, s->arguments);
}

static void run(void *state) {
  const program *p = state;
  for (size_t i = 0; i < p->count; i++) execute(p, &p->steps[i]);
  dnnl_stream_wait(p->stream);
}

static void release(const step *s) {
  dnnl_primitive_destroy(s->primitive);
  for (int i = 0; i < s->count; i++) dnnl_memory_destroy(s->arguments[i].memory);
}

static void destroy(void *state) {
  program *p = state;
  for (size_t i = 0; i < p->count; i++) release(&p->steps[i]);
  for (size_t i = 0; i < ACTIVATION_BUFFERS; i++) buffer_destroy(&p->activations[i]);
  for (size_t i = 0; i < p->layout_count; i++) release_layout(p->layouts[i]);
  dnnl_stream_destroy(p->stream);
  dnnl_engine_destroy(p->engine);
  free(p);
}

static program *begin(size_t threads) {
  /* Of the OpenMP runtime that oneDNN is linked to, which need not be this compiler's. */
  void (*set_threads)(int) = (void (*)(int))dlsym(RTLD_DEFAULT, "omp_set_num_threads");
  if (set_threads) set_threads((int)threads);
  program *p = checked_calloc(1, sizeof *p);
  dnnl_engine_create(&p->engine, dnnl_cpu, 0);
  dnnl_stream_create(&p->stream, p->engine, dnnl_stream_default_flags);
  return p;
}

static bool finish(program *p, bool ready, contender *c) {
  if (ready)
    *c = (contender){
        .name = c->name, .run = run, .destroy = destroy, .convert_output = c->convert_output, .state = p};
  else
    destroy(p);
  return ready;
}

static memory_layout describe(program *p, int rank, const dnnl_dim_t *sizes, dnnl_data_type_t type,
                              dnnl_format_tag_t tag) {
  dnnl_dims_t dims = {0};
  for (int i = 0; i < rank; i++) dims[i] = sizes[i];
  store_layout(&p->layouts[p->layout_count], rank, dims, type, tag);
  return LAYOUT_OF(p->layouts[p->layout_count++]);
}

static memory_layout tensor(program *p, size_t batch, size_t channels, const size_t size[2],
                            dnnl_data_type_t type, dnnl_format_tag_t tag) {
  return describe(
      p, 4, (dnnl_dim_t[]){(dnnl_dim_t)batch, (dnnl_dim_t)channels, (dnnl_dim_t)size[0], (dnnl_dim_t)size[1]},
      type, tag);
}

static memory_layout weights_layout(program *p, const convolution *c, bool as_given) {
  const dnnl_dim_t sizes[] = {(dnnl_dim_t)c->groups, (dnnl_dim_t)(c->outputs / c->groups),
                              (dnnl_dim_t)(c->inputs / c->groups), c->taps[0], c->taps[1]};
  const dnnl_format_tag_t tag = !as_given ? dnnl_format_tag_any : c->depthwise ? dnnl_hwigo : dnnl_ohwi;
  return describe(p, 4 + c->depthwise, sizes + !c->depthwise, c->type == KERN_TYPE_F32 ? dnnl_f32 : dnnl_s8,
                  tag);
}

/* With no `data`, oneDNN allocates. Returns the memory. */
static void *attach(const program *p, step *s, int role, memory_layout form, const void *data) {
  dnnl_exec_arg_t *argument = &s->arguments[s->count++];
  void *memory = data ? (void *)data : DNNL_MEMORY_ALLOCATE; // NOLINT(performance-no-int-to-ptr)
  argument->arg = role;
  dnnl_memory_create(&argument->memory, form, p->engine, memory);
  dnnl_memory_get_data_handle(argument->memory, &memory);
  return memory;
}

static bool instantiate(step *s, dnnl_primitive_desc_t chosen) {
  const bool made = dnnl_primitive_create(&s->primitive, chosen) == dnnl_success;
  dnnl_primitive_desc_destroy(chosen);
  return made;
}

static bool make_reorder(const program *p, step *s, memory_layout from, const void *source, memory_layout to,
                         void *target) {
  dnnl_primitive_desc_t chosen = NULL;
  if (dnnl_reorder_primitive_desc_create(&chosen, from, p->engine, to, p->engine, NULL) != dnnl_success)
    return false;
  attach(p, s, DNNL_ARG_FROM, from, source);
  attach(p, s, DNNL_ARG_TO, to, target);
  return instantiate(s, chosen);
}

/* A step on the layouts that the primitive chose. */
static step *add_step(program *p, const_dnnl_primitive_desc_t chosen, const void *input, void *output) {
  step *s = &p->steps[p->count++];
  attach(p, s, DNNL_ARG_DST, dnnl_primitive_desc_query_md(chosen, dnnl_query_dst_md, 0), output);
  attach(p, s, DNNL_ARG_SRC, dnnl_primitive_desc_query_md(chosen, dnnl_query_src_md, 0), input);
  dnnl_memory_get_memory_desc(s->arguments[0].memory, &p->latest);
  return s;
}

static dnnl_primitive_attr_t attributes_of(const convolution *c, bool residual) {
  dnnl_primitive_attr_t attributes = NULL;
  dnnl_post_ops_t after = NULL;
  dnnl_primitive_attr_create(&attributes);
  dnnl_post_ops_create(&after);
  if (residual) append_sum(after);
  if (c->clamp) append_clamp(after, c->min, c->max);
  dnnl_primitive_attr_set_post_ops(attributes, after);
  dnnl_post_ops_destroy(after);
  if (c->scales) {
    float *scales = convolution_float_scales(c);
    set_scales(attributes, c->outputs, scales, c->depthwise);
    free(scales);
  }
  return attributes;
}

static void attach_bias(const program *p, step *s, const convolution *c, memory_layout per_channel) {
  if (!SCALES_AT_RUN_TIME || c->scales == NULL) {
    attach(p, s, DNNL_ARG_BIAS, per_channel, c->bias);
    return;
  }
#if SCALES_AT_RUN_TIME
  float *bias = attach(p, s, DNNL_ARG_BIAS, per_channel, NULL);
  float *scales = attach(p, s, DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS, per_channel, NULL);
  for (size_t i = 0; i < c->outputs; i++) {
    scales[i] = (float)c->scales[i];
    bias[i] = (float)((const int32_t *)c->bias)[i] * scales[i];
  }
#endif
}

static bool add_convolution(program *p, const convolution *c, memory_layout source,
                            dnnl_format_tag_t output_tag, bool residual, const void *input, void *output) {
  const bool f32 = c->type == KERN_TYPE_F32;
  geometry g = {source,
                weights_layout(p, c, false),
                describe(p, 1, &(dnnl_dim_t){(dnnl_dim_t)c->outputs},
                         f32 || SCALES_AT_RUN_TIME ? dnnl_f32 : dnnl_s32, dnnl_x),
                tensor(p, c->batch, c->outputs, c->output_size, f32 ? dnnl_f32 : dnnl_u8, output_tag),
                {c->stride[0], c->stride[1]},
                {c->dilation[0] - 1, c->dilation[1] - 1},
                {c->pad_before[0], c->pad_before[1]},
                {c->pad_after[0], c->pad_after[1]}};
  dnnl_primitive_desc_t chosen = NULL;
  dnnl_primitive_attr_t attributes = attributes_of(c, residual);
  if (p->takes_inner_products) {
    const size_t rows = c->size[0] * c->size[1];
    g.source = tensor(p, rows, c->inputs, (size_t[]){1, 1}, f32 ? dnnl_f32 : dnnl_u8, dnnl_nhwc);
    g.target = describe(p, 2, (dnnl_dim_t[]){(dnnl_dim_t)rows, (dnnl_dim_t)c->outputs},
                        f32 ? dnnl_f32 : dnnl_u8, dnnl_nc);
  }
  const bool found = (p->takes_inner_products ? choose_inner_product : choose_convolution)(&chosen, p->engine,
                                                                                           &g, attributes);
  dnnl_primitive_attr_destroy(attributes);
  if (!found) return false;

  step *s = add_step(p, chosen, input, output), packing = {0};
  attach_bias(p, s, c, g.bias);
  memory_layout packed = dnnl_primitive_desc_query_md(chosen, dnnl_query_weights_md, 0);
  void *weights = attach(p, s, DNNL_ARG_WEIGHTS, packed, NULL);
  const bool can_pack = make_reorder(p, &packing, weights_layout(p, c, true), c->weights, packed, weights);
  if (can_pack) execute(p, &packing);
  dnnl_stream_wait(p->stream);
  release(&packing);
  return instantiate(s, chosen) && can_pack;
}

static void flip_top_bits(const buffer *b) {
  for (size_t i = 0; i < b->bytes; i++) ((uint8_t *)b->data)[i] ^= 0x80;
}

static void make_output_signed(const problem *given) { flip_top_bits(&given->output); }

/* Unsigned bytes with no zero point are its fastest quantized path, and hold the same values as signed ones
 * with the zero point -128. So it gets its own copy of such an input, and its output is converted only for
 * checking. */
static bool prepare_layer(const problem *given, size_t threads, bool as_inner_product, contender *c) {
  const convolution conv = convolution_of_problem(given);
  const bool is_float = conv.type == KERN_TYPE_F32;
  if (!is_float && (conv.input_zero_point != INT8_MIN || conv.output_zero_point != INT8_MIN)) return false;
  program *p = begin(threads);
  p->takes_inner_products = as_inner_product;
  const void *input = given->input.data;
  if (!is_float) {
    p->activations[0] =
        buffer_create(given->input.bytes, (uintptr_t)input % 64 ? PLACE_LIKE_MALLOC : PLACE_ALIGNED);
    input = memcpy(p->activations[0].data, input, given->input.bytes);
    flip_top_bits(&p->activations[0]);
    c->convert_output = make_output_signed;
  }
  memory_layout source =
      tensor(p, conv.batch, conv.inputs, conv.size, is_float ? dnnl_f32 : dnnl_u8, dnnl_nhwc);
  return finish(p, add_convolution(p, &conv, source, dnnl_nhwc, false, input, given->output.data), c);
}

static bool prepare(const problem *given, size_t threads, contender *c) {
  return prepare_layer(given, threads, false, c);
}
static bool prepare_inner_product(const problem *given, size_t threads, contender *c) {
  return prepare_layer(given, threads, true, c);
}

static bool add_pooling(program *p, const layer *l, const void *input, void *output) {
  const geometry g = {.source = p->latest,
                      .target = tensor(p, 1, l->inputs, (size_t[]){1, 1}, dnnl_f32, dnnl_format_tag_any),
                      .stride = {(dnnl_dim_t)l->side, (dnnl_dim_t)l->side}};
  dnnl_primitive_desc_t chosen = NULL;
  return choose_pooling(&chosen, p->engine, &g) && instantiate(add_step(p, chosen, input, output), chosen);
}

static bool build_network(const network *net, size_t threads, dnnl_format_tag_t tag, float *logits,
                          contender *c) {
  program *p = begin(threads);
  /* Twice the size: blocked layouts pad their channels, and the image's planes go in the second half. */
  for (size_t i = 0; i < ACTIVATION_BUFFERS; i++)
    p->activations[i] = buffer_create(2 * net->buffer_floats * sizeof(float), PLACE_ALIGNED);
  const size_t side[2] = {net->layers[0].side, net->layers[0].side}, pixels = side[0] * side[1];
  const void *input = net->image;
  p->latest = tensor(p, 1, IMAGE_CHANNELS, side, dnnl_f32, tag == dnnl_nhwc ? dnnl_nhwc : dnnl_nchw);
  if (tag != dnnl_nhwc) { /* the blocked stem wants planes; they are made outside the timing */
    float *planes = (float *)p->activations[0].data + net->buffer_floats;
    for (size_t i = 0; i < pixels * IMAGE_CHANNELS; i++)
      planes[i % IMAGE_CHANNELS * pixels + i / IMAGE_CHANNELS] = net->image[i];
    input = planes;
  }
  bool ready = true;
  for (const layer *l = net->layers; ready && l < net->layers + net->count; l++) {
    const convolution conv = convolution_of_layer(l);
    void *output = p->activations[l->to].data;
    ready = l->kind == LAYER_POOL ? add_pooling(p, l, input, output)
                                  : add_convolution(p, &conv, p->latest, tag, l->residual, input, output);
    input = output;
    /* Left to choose again on AVX-512, it changes layout halfway, through its slow reference code. */
    if (ready && l == net->layers && tag == dnnl_format_tag_any &&
        dnnl_memory_desc_equal(p->latest,
                               tensor(p, 1, conv.outputs, conv.output_size, dnnl_f32, dnnl_nChw16c)))
      tag = dnnl_nChw16c;
  }
  memory_layout plain = tensor(p, 1, CLASSES, (size_t[]){1, 1}, dnnl_f32, dnnl_nhwc);
  return finish(p, ready && make_reorder(p, &p->steps[p->count++], p->latest, input, plain, logits), c);
}

static bool prepare_nhwc(const network *net, size_t threads, float *logits, contender *c) {
  return build_network(net, threads, dnnl_nhwc, logits, c);
}
static bool prepare_blocked(const network *net, size_t threads, float *logits, contender *c) {
  return build_network(net, threads, dnnl_format_tag_any, logits, c);
}

EXPORT_PEERS({"onednn",
              OPERATOR_BIT(DWCONV) | OPERATOR_BIT(POINTWISE) | OPERATOR_BIT(CONV) | OPERATOR_BIT(PRODUCT),
              prepare, prepare_nhwc},
             {"onednn-ip", OPERATOR_BIT(PRODUCT), prepare_inner_product, NULL},
             {"onednn-blocked", 0, NULL, prepare_blocked});
