#include "testkit/shape_search.h"

enum { NEAR_TRIES = 60, RARE_TRIES = 4000000, LARGE_EVERY = 100, MOST_WEIGHTS = 1 << 22 };

static bool try_draw(shape_search *s, draw_request request, problem *p) {
  const operator_kit *kit = kit_of(s->kernel->op);
  const kern_kernel *code = kern_kernel_code(s->kernel);
  *p = request.kept ? s->known : (problem){.op = kit->op};
  request.type = draw_type(kit->op, s->kernel->types, &s->r);
  request.kernel_flags = code->flags;
  kit->draw(p, &request);
  const kern_extended_shape shape = problem_shape(p);
  if ((code->flags & KERN_KERNEL_OWN_ORDER) && shape.precision == KERN_PRECISION_EXACT) return false;
  if ((code->accepts && !code->accepts(&shape.base)) || problem_fault(p)) return false;
  if (kit->multiply_adds && kit->multiply_adds(p) * shape.base.output_channels > MOST_WEIGHTS) return false;
  s->known = *p;
  return true;
}

bool shape_search_next(shape_search *s, size_t index, problem *p) {
  draw_request request = {.r = &s->r, .index = index, .is_large = index % LARGE_EVERY == LARGE_EVERY - 1};
  for (int i = 0; i < NEAR_TRIES; i++)
    if (try_draw(s, request, p)) return true;

  /* Small shapes will not do. Try the whole range until one is accepted, and from then on vary that one. */
  for (int i = 0; s->known.op == 0 && i < RARE_TRIES; i++) {
    request.is_rare = i % 8 != 0;
    if (try_draw(s, request, p)) return true;
  }
  request.is_rare = true;
  for (int i = 0; s->known.op != 0 && i < 100 * NEAR_TRIES; i++) {
    const uint32_t half_of_them = random_bits(&s->r);
    request.kept = i < NEAR_TRIES ? half_of_them | random_bits(&s->r) | 1u << 31 : UINT32_MAX;
    if (try_draw(s, request, p)) return true;
  }
  return false;
}
