/* oneDNN's primitives, with weights reordered outside the timing and the clamp and residual fused. Networks
 * run both in NHWC and in the blocked layout that it prefers. */
#include "plan.h"

#include <dlfcn.h>
#include <dnnl.h>
#include <stdlib.h>

enum { MAX_STEPS = MAX_LAYERS + 2, MAX_ARGUMENTS = 4 };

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
  dnnl_memory_desc_t latest; /* the layout that the last step wrote */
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
    *c = (contender){.name = c->name, .run = run, .destroy = destroy, .state = p};
  else
    destroy(p);
  return ready;
}

static dnnl_memory_desc_t tensor(size_t batch, size_t channels, const size_t size[2], dnnl_data_type_t type,
                                 dnnl_format_tag_t tag) {
  dnnl_memory_desc_t desc;
  const dnnl_dims_t dims = {(dnnl_dim_t)batch, (dnnl_dim_t)channels, (dnnl_dim_t)size[0],
                            (dnnl_dim_t)size[1]};
  dnnl_memory_desc_init_by_tag(&desc, 4, dims, type, tag);
  return desc;
}

static void *attach(const program *p, step *s, int role, const dnnl_memory_desc_t *desc, const void *data) {
  dnnl_exec_arg_t *argument = &s->arguments[s->count++];
  void *memory = NULL;
  argument->arg = role;
  dnnl_memory_create(&argument->memory, desc, p->engine, (void *)data);
  dnnl_memory_get_data_handle(argument->memory, &memory);
  return memory;
}

static bool instantiate(step *s, dnnl_primitive_desc_t chosen) {
  const bool made = dnnl_primitive_create(&s->primitive, chosen) == dnnl_success;
  dnnl_primitive_desc_destroy(chosen);
  return made;
}

static bool make_reorder(const program *p, step *s, const dnnl_memory_desc_t *from, const void *source,
                         const dnnl_memory_desc_t *to, void *target) {
  dnnl_primitive_desc_t chosen = NULL;
  if (dnnl_reorder_primitive_desc_create(&chosen, from, p->engine, to, p->engine, NULL) != dnnl_success)
    return false;
  attach(p, s, DNNL_ARG_FROM, from, source);
  attach(p, s, DNNL_ARG_TO, to, target);
  return instantiate(s, chosen);
}

/* Attaches the layouts that the primitive chose. */
static void attach_ends(program *p, step *s, const_dnnl_primitive_desc_t chosen, const void *input,
                      void *output) {
  p->latest = *dnnl_primitive_desc_query_md(chosen, dnnl_query_dst_md, 0);
  attach(p, s, DNNL_ARG_SRC, dnnl_primitive_desc_query_md(chosen, dnnl_query_src_md, 0), input);
  attach(p, s, DNNL_ARG_DST, &p->latest, output);
}

static dnnl_memory_desc_t weights_desc(const convolution *c, bool as_given) {
  const dnnl_dims_t dims = {(dnnl_dim_t)c->groups, (dnnl_dim_t)(c->outputs / c->groups),
                            (dnnl_dim_t)(c->inputs / c->groups), c->taps[0], c->taps[1]};
  const dnnl_format_tag_t tag = !as_given ? dnnl_format_tag_any : c->depthwise ? dnnl_hwigo : dnnl_ohwi;
  dnnl_memory_desc_t desc;
  dnnl_memory_desc_init_by_tag(&desc, 4 + c->depthwise, dims + !c->depthwise,
                               c->type == KERN_TYPE_F32 ? dnnl_f32 : dnnl_s8, tag);
  return desc;
}

static dnnl_primitive_attr_t attributes_of(const convolution *c, bool residual) {
  dnnl_primitive_attr_t attributes = NULL;
  dnnl_post_ops_t after = NULL;
  dnnl_primitive_attr_create(&attributes);
  dnnl_post_ops_create(&after);
  if (residual) dnnl_post_ops_append_sum(after, 1);
  if (c->clamp) dnnl_post_ops_append_eltwise(after, 1, dnnl_eltwise_clip, c->min, c->max);
  dnnl_primitive_attr_set_post_ops(attributes, after);
  dnnl_post_ops_destroy(after);
  if (c->scales) {
    float *scales = convolution_float_scales(c);
    dnnl_primitive_attr_set_output_scales(attributes, (dnnl_dim_t)c->outputs, 1 << 1, scales);
    free(scales);
  }
  return attributes;
}

static bool add_convolution(program *p, const convolution *c, dnnl_memory_desc_t source,
                            dnnl_format_tag_t output_tag, bool residual, const void *input, void *output) {
  const bool f32 = c->type == KERN_TYPE_F32;
  const dnnl_memory_desc_t target =
      tensor(c->batch, c->outputs, c->output_size, f32 ? dnnl_f32 : dnnl_s8, output_tag);
  const dnnl_memory_desc_t any_weights = weights_desc(c, false), given_weights = weights_desc(c, true);
  dnnl_memory_desc_t bias;
  dnnl_memory_desc_init_by_tag(&bias, 1, (dnnl_dims_t){(dnnl_dim_t)c->outputs}, f32 ? dnnl_f32 : dnnl_s32,
                               dnnl_x);
  dnnl_convolution_desc_t desc;
  dnnl_primitive_desc_t chosen = NULL;
  dnnl_primitive_attr_t attributes = attributes_of(c, residual);
  const bool found =
      !dnnl_dilated_convolution_forward_desc_init(
          &desc, dnnl_forward_inference, dnnl_convolution_direct, &source, &any_weights, &bias, &target,
          (dnnl_dims_t){c->stride[0], c->stride[1]}, (dnnl_dims_t){c->dilation[0] - 1, c->dilation[1] - 1},
          (dnnl_dims_t){c->pad_before[0], c->pad_before[1]},
          (dnnl_dims_t){c->pad_after[0], c->pad_after[1]}) &&
      !dnnl_primitive_desc_create(&chosen, &desc, attributes, p->engine, NULL);
  dnnl_primitive_attr_destroy(attributes);
  if (!found) return false;

  step *s = &p->steps[p->count++], packing = {0};
  attach_ends(p, s, chosen, input, output);
  attach(p, s, DNNL_ARG_BIAS, &bias, c->bias);
  const dnnl_memory_desc_t *packed = dnnl_primitive_desc_query_md(chosen, dnnl_query_weights_md, 0);
  void *weights =
      attach(p, s, DNNL_ARG_WEIGHTS, packed, DNNL_MEMORY_ALLOCATE); // NOLINT(performance-no-int-to-ptr)
  const bool can_pack = make_reorder(p, &packing, &given_weights, c->weights, packed, weights);
  if (can_pack) execute(p, &packing);
  dnnl_stream_wait(p->stream);
  release(&packing);
  return instantiate(s, chosen) && can_pack;
}

static bool prepare(const problem *given, size_t threads, contender *c) {
  const convolution conv = convolution_of_problem(given);
  if (conv.type == KERN_TYPE_U8) return false; /* it has no unsigned weights */
  program *p = begin(threads);
  /* Unsigned input with no zero point is its fastest quantized path. */
  const dnnl_memory_desc_t source =
      tensor(conv.batch, conv.inputs, conv.size, conv.type == KERN_TYPE_F32 ? dnnl_f32 : dnnl_u8, dnnl_nhwc);
  return finish(p, add_convolution(p, &conv, source, dnnl_nhwc, false, given->input.data, given->output.data),
                c);
}

static bool add_pooling(program *p, const layer *l, const void *input, void *output) {
  const dnnl_memory_desc_t target = tensor(1, l->inputs, (size_t[]){1, 1}, dnnl_f32, dnnl_format_tag_any);
  const dnnl_dims_t window = {(dnnl_dim_t)l->side, (dnnl_dim_t)l->side}, none = {0};
  dnnl_pooling_desc_t desc;
  dnnl_primitive_desc_t chosen = NULL;
  if (dnnl_pooling_forward_desc_init(&desc, dnnl_forward_inference, dnnl_pooling_avg_exclude_padding,
                                     &p->latest, &target, window, window, none, none) ||
      dnnl_primitive_desc_create(&chosen, &desc, NULL, p->engine, NULL))
    return false;
  step *s = &p->steps[p->count++];
  attach_ends(p, s, chosen, input, output);
  return instantiate(s, chosen);
}

static bool build_network(const network *net, size_t threads, dnnl_format_tag_t tag, float *logits,
                          contender *c) {
  program *p = begin(threads);
  for (size_t i = 0; i < ACTIVATION_BUFFERS; i++)
    p->activations[i] = buffer_create(2 * net->buffer_floats * sizeof(float), PLACE_ALIGNED);
  const size_t side[2] = {net->layers[0].side, net->layers[0].side};
  const void *input = net->image;
  bool ready = true;
  p->latest = tensor(1, IMAGE_CHANNELS, side, dnnl_f32, dnnl_nhwc);
  if (tag != dnnl_nhwc) { /* the blocked stem wants planes; they are made outside the timing */
    const dnnl_memory_desc_t planar = tensor(1, IMAGE_CHANNELS, side, dnnl_f32, dnnl_nchw);
    float *planes = (float *)p->activations[0].data + net->buffer_floats;
    for (size_t i = 0; i < side[0] * side[1] * IMAGE_CHANNELS; i++)
      planes[i % IMAGE_CHANNELS * side[0] * side[1] + i / IMAGE_CHANNELS] = net->image[i];
    p->latest = planar;
    input = planes;
  }
  for (const layer *l = net->layers; ready && l < net->layers + net->count; l++) {
    const convolution conv = convolution_of_layer(l);
    void *output = p->activations[l->to].data;
    ready = l->kind == LAYER_POOL ? add_pooling(p, l, input, output)
                                  : add_convolution(p, &conv, p->latest, tag, l->residual, input, output);
    input = output;
  }
  const dnnl_memory_desc_t plain = tensor(1, CLASSES, (size_t[]){1, 1}, dnnl_f32, dnnl_nhwc);
  return finish(p, ready && make_reorder(p, &p->steps[p->count++], &p->latest, input, &plain, logits), c);
}

static bool prepare_nhwc(const network *net, size_t threads, float *logits, contender *c) {
  return build_network(net, threads, dnnl_nhwc, logits, c);
}
static bool prepare_blocked(const network *net, size_t threads, float *logits, contender *c) {
  return build_network(net, threads, dnnl_format_tag_any, logits, c);
}

EXPORT_PEERS({"onednn", 1 << KERN_OPERATOR_DWCONV | 1 << KERN_OPERATOR_POINTWISE, prepare, prepare_nhwc},
             {"onednn-blocked", 0, NULL, prepare_blocked});
