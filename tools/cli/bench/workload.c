#include "cli/bench/workload.h"

#include <stdio.h>

/* Without VNNI, oneDNN's dense layers add pairs of products in 16 bits, which saturate on larger inputs. Its
 * results could then not be checked. The values do not change anybody's time. */
static void keep_to_lower_half_of_int8(const buffer *input) {
  for (size_t i = 0; i < input->bytes; i++) ((uint8_t *)input->data)[i] |= 0x80;
}

void prepare_problem(const settings *s, problem *p) {
  if (!problem_allocate(p, s->malloc_alignment ? PLACE_LIKE_MALLOC : PLACE_ALIGNED))
    usage_error("%s", problem_fault(p));
  problem_fill(p, &(rng){1});
  if (p->op == KERN_OPERATOR_CONV && p->layer.type == KERN_TYPE_S8) keep_to_lower_half_of_int8(&p->input);
}

workload workload_of(const problem *p) {
  const operator_kit *kit = kit_of(p->op);
  const layout out = problem_output_layout(p);
  workload w = {.items = p->op == KERN_OPERATOR_RMAX ? (double)out.rows * (double)p->n
                                                     : (double)out.rows * (double)out.length,
                .bytes = (double)p->input.bytes + (double)p->output.bytes};
  if (kit->multiply_adds) w.multiply_adds = w.items * (double)kit->multiply_adds(p);
  FILE *name = checked_memory_stream(w.name, sizeof w.name);
  fprintf(name, "%s/", kit->name);
  kit->label(p, name);
  fclose(name);
  return w;
}
