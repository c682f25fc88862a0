/* The product of matrices, by type and by rows, beside the peers and the roofline. A few rows are timed with
 * their weights in memory, as a decoder meets them, and many with the weights wherever the last call left
 * them. */
#include "cli/bench/bench.h"
#include "cli/bench/peer.h"
#include "cli/bench/roofline.h"
#include "testkit/direct.h"
#include "testkit/kernel_check.h"

#include <math.h>
#include <string.h>

enum { SIDE = 1536, FEW_ROWS = 8 };

typedef struct {
  const char *name;
  product_form form;
  kern_type output_type;
} product_type;

#define F32 KERN_TYPE_F32
#define S8 KERN_TYPE_S8
static const product_type types[] = {
    {"f32", {F32, .weight_type = F32}, F32},
    {"f32-varying", {F32, F32, .flags = KERN_PRODUCT_WEIGHTS_VARY}, F32},
    {"f16-weights", {F32, F32, .flags = KERN_PRODUCT_WEIGHTS_FIT_F16}, F32},
    {"bf16-weights", {F32, F32, .flags = KERN_PRODUCT_WEIGHTS_FIT_BF16}, F32},
    {"fast", {F32, F32, .precision = KERN_PRECISION_16_BITS}, F32},
    {"8-bit-blocks", {F32, KERN_TYPE_U8, .block_size = 32}, F32},
    {"4-bit-blocks", {F32, KERN_TYPE_U4, .block_size = 32}, F32},
    {"4-bit-by-int8", {F32, KERN_TYPE_U4, KERN_PRECISION_8_BITS, .block_size = 32}, F32},
    {"dynamic-uint8", {S8, .weight_type = KERN_TYPE_U8}, F32},
    {"int8", {S8, .weight_type = S8}, S8},
    {"int8-varying", {S8, S8, .flags = KERN_PRODUCT_WEIGHTS_VARY}, KERN_TYPE_I32}};

/* The same sizes as a 1x1 layer, of floats or of bytes, which is what the peers take. */
static problem as_layer(const settings *s, const product_type *t, size_t rows, size_t depth, size_t columns) {
  const layer_shape shape = {1, rows, depth, {1, 1}, {1, 1}, {1, 1}, 1, PAD_VALID, 1};
  return as_dense(dwconv_problem(&shape, t->form.input_type, s->scheme), columns);
}

static problem product_of(const product_type *t, const problem *dense) {
  problem p = {KERN_OPERATOR_PRODUCT,
               .layer.channels = dense->layer.channels,
               .outputs = dense->outputs,
               .height = dense->width,
               .width = 1,
               .product = t->form,
               .output_type = t->output_type,
               .repeats_a = true,
               .transposes_b = t->form.flags & KERN_PRODUCT_WEIGHTS_VARY};
  if (t->output_type == S8)
    p.layer.type = S8, p.layer.input_zero_point = dense->layer.input_zero_point,
    p.requantize = dense->requantize;
  return p;
}

static peak_kind peak_of(const problem *p, const kern_kernel_info *kernel) {
  if (p->product.input_type != F32) return BYTES_PEAK;
  if (!(kernel->flags & KERN_KERNEL_OWN_ORDER)) return FLOAT_PEAK;
  return p->product.precision == KERN_PRECISION_16_BITS ? INT16_PEAK : BYTES_PEAK;
}

typedef struct {
  context_cache *contexts;
  report *report;
  peer_list peers;
  double peaks[PEAK_KINDS];
} product_bench;

static void report_line(const product_bench *b, const workload *w, const lineup *l, const double *rivals,
                        double peak) {
  report *r = b->report;
  const contender *own = &l->contenders[0];
  const double reading = l->contenders[1].seconds, computing = w->multiply_adds / peak,
               roofline = fmax(reading, computing);
  report_text(r, "%-22s %-34s", strchr(w->name, '/') + 1, own->name);
  report_time(r, own->seconds);
  report_text(r, " %7.1f %6.1f", w->multiply_adds / own->seconds / 1e9, w->bytes / own->seconds / 1e9);
  report_time(r, roofline);
  report_text(r, " %4.0f%% of %-7s", 100 * roofline / own->seconds, reading > computing ? "reading" : "peak");
  for (size_t i = 0; i < b->peers.count; i++) report_time(r, rivals[i]);
  report_text(r, "\n");
  cJSON *record = report_record(r, w, "kern", own, 1);
  if (record)
    json_add_text(record, "path", own->name),
        cJSON_AddNumberToObject(record, "roofline_time", roofline * 1e9);
  fflush(stdout);
}

static void time_product(const product_bench *b, const product_type *t, size_t rows) {
  const settings *s = b->contexts->settings;
  problem dense = as_layer(s, t, rows, or_default(s->shape.channels, SIDE), or_default(s->outputs, SIDE)),
          p = product_of(t, &dense);
  prepare_problem(s, &dense), prepare_problem(s, &p);
  lineup l;
  l.count = 0;
  lineup_add(&l, b->contexts->base, &p);
  workload w = {.multiply_adds = (double)rows * (double)p.layer.channels * (double)p.outputs};
  snprintf(w.name, sizeof w.name, "product/%s/%zu", t->name, rows);
  char complaint[256];
  if (!check_instance(&l.instances[0], complaint, sizeof complaint))
    fatal("%s is wrong on %s: %s", l.contenders[0].name, w.name, complaint);
  direct_kernel *kernel = l.instances[0].op;
  buffer *weights = kernel->packed.data ? &kernel->packed : &p.weights;
  w.bytes = (double)weights->bytes;
  l.contenders[l.count++] = roofline_read(weights);
  const contender *rivals[MAX_PEERS] = {NULL};
  for (size_t i = 0; i < b->peers.count; i++) {
    l.contenders[l.count] = (contender){.name = b->peers.items[i]->name};
    if (b->peers.items[i]->prepare(&dense, 1, &l.contenders[l.count])) rivals[i] = &l.contenders[l.count++];
  }
  measure(l.contenders, l.count,
          &(timing){.min_time = s->min_time, .cold = rows <= FEW_ROWS, .label = w.name});
  double seconds[MAX_PEERS] = {0};
  for (size_t i = 0; i < b->peers.count; i++)
    if (rivals[i])
      seconds[i] = rivals[i]->seconds, report_record(b->report, &w, rivals[i]->name, rivals[i], 1);
  report_line(b, &w, &l, seconds, b->peaks[peak_of(&p, l.instances[0].kernel)]);
  lineup_destroy(&l);
  problem_destroy(&p), problem_destroy(&dense);
}

void bench_products(context_cache *contexts, report *r) {
  static const size_t rows[] = {1, 2, 4, 8, 32, 256};
  const settings *s = contexts->settings;
  product_bench b = {contexts, r,
                     .peers = s->no_peers ? (peer_list){.count = 0} : peers_load(KERN_OPERATOR_PRODUCT)};
  for (peak_kind kind = 0; kind < PEAK_KINDS; kind++) b.peaks[kind] = roofline_peak(kind);
  report_text(r, "%-22s %-34s %10s %7s %6s %10s %16s", "type/rows", "kernel", "time", "GMAC/s", "GB/s",
              "roofline", "");
  for (size_t i = 0; i < b.peers.count; i++) report_text(r, " %10s", b.peers.items[i]->name);
  report_text(r, "\n");
  for (const product_type *t = types; t < types + COUNT_OF(types); t++)
    for (size_t i = 0; i < (s->shape.channels ? 1 : COUNT_OF(rows)); i++)
      time_product(&b, t, s->shape.channels ? s->shape.height * s->shape.width : rows[i]);
  report_text(
      r,
      "Kern's results were verified against the reference. The peers have f32 weights for inputs of floats, "
      "and are\n"
      "static int8 layers for the others. The peaks are %.0f (f32), %.0f (int16) and %.0f (int8) GMAC/s.\n",
      b.peaks[FLOAT_PEAK] / 1e9, b.peaks[INT16_PEAK] / 1e9, b.peaks[BYTES_PEAK] / 1e9);
}
