#include "model/operators/reduce/ranking.h"

static bool is_ahead(const candidate *a, const candidate *b) {
  return (a->key > b->key) | ((a->key == b->key) & (a->index < b->index));
}

/* Puts the candidate in that place, or further down until none below is ahead of it. */
static void sink(const ranking *r, size_t place, candidate c) {
  for (size_t below = 2 * place + 1; below < r->count; place = below, below = 2 * place + 1) {
    below += below + 1 < r->count && is_ahead(&r->each[below + 1], &r->each[below]);
    if (!is_ahead(&r->each[below], &c)) break;
    r->each[place] = r->each[below];
  }
  r->each[place] = c;
}

void start_ranking(const ranking *r) {
  for (size_t place = r->count / 2; place-- > 0;) sink(r, place, r->each[place]);
}

size_t take_best(ranking *r) {
  const size_t best = r->each[0].index;
  r->count--;
  sink(r, 0, r->each[r->count]);
  return best;
}
