/* Integers that depend on a model's open sizes.
 *
 * A graph is compiled for the sizes at hand, which serve as an example. Each integer that follows from an
 * open size has its value in that example, and a symbol that says how to compute it for other sizes.
 * Whenever a decision rests on one, that is recorded as a guard. The compiled graph then serves all sizes
 * for which its guards hold. On plain numbers, all of this is plain arithmetic. */
#pragma once

#include "model/graph/arena.h"

#include <kern/plugin.h>

typedef struct {
  int64_t value;
  struct symbol *symbol; /* NULL if the value is the same for all sizes */
} sym_int;

typedef struct {
  arena *memory, *scratch; /* the second is needed only while symbols are being made */
  struct symbol *first, *last, **buckets;
  size_t count;
  kern_status status; /* the first failure. What was compiled after it serves no other sizes */
} symbol_table;

static inline sym_int fixed(int64_t value) { return (sym_int){value, NULL}; }
/* A new symbol, whose value is given anew at each evaluation. */
sym_int sym_variable(symbol_table *table, int64_t example);

/* ---- Arithmetic, as function_of_integers() has it ---- */

/* A divisor must not be 0. A unary function ignores b. */
sym_int sym_apply(kern_function function, sym_int a, sym_int b);
#define SYM_ARITHMETIC(name, function, operator)                                                             \
  static inline sym_int name(sym_int a, sym_int b) {                                                         \
    if (a.symbol || b.symbol) return sym_apply(KERN_FUNCTION_##function, a, b);                              \
    return fixed((int64_t)((uint64_t)a.value operator(uint64_t) b.value));                                   \
  }
SYM_ARITHMETIC(sym_add, ADD, +)
SYM_ARITHMETIC(sym_subtract, SUBTRACT, -)
SYM_ARITHMETIC(sym_multiply, MULTIPLY, *)
/* These two round toward 0. */
static inline sym_int sym_divide(sym_int a, sym_int b) { return sym_apply(KERN_FUNCTION_DIVIDE, a, b); }
static inline sym_int sym_remainder(sym_int a, sym_int b) { return sym_apply(KERN_FUNCTION_REMAINDER, a, b); }
static inline sym_int sym_offset(sym_int a, int64_t b) { return sym_add(a, fixed(b)); }

/* Whether they are one expression. It records no guard. */
static inline bool are_identical(sym_int a, sym_int b) { return a.symbol == b.symbol && a.value == b.value; }
/* ---- Decisions. Each records a guard that it comes out the same ---- */

bool sym_compare(kern_function comparison, sym_int a, sym_int b);
static inline bool sym_equal(sym_int a, sym_int b) {
  return a.symbol == b.symbol ? a.value == b.value : sym_compare(KERN_FUNCTION_EQUAL, a, b);
}
static inline bool sym_less(sym_int a, sym_int b) {
  return a.symbol == b.symbol ? a.value < b.value : sym_compare(KERN_FUNCTION_LESS, a, b);
}
static inline bool sym_is(sym_int a, int64_t b) { return sym_equal(a, fixed(b)); }
static inline bool sym_is_below(sym_int a, int64_t b) { return sym_less(a, fixed(b)); }
static inline bool sym_is_above(sym_int a, int64_t b) { return sym_less(fixed(b), a); }
static inline sym_int sym_clamp(sym_int a, sym_int low, sym_int high) {
  return sym_less(a, low) ? low : sym_less(high, a) ? high : a;
}
/* Its value, which the graph then serves alone. This is always sound, and costs a compilation for each
 * other value. */
int64_t pinned(sym_int a);
/* The simplest that the guards so far make equal to it. */
sym_int simplified(sym_int a);

/* ---- For other sizes. `values` has an entry for each symbol of the table ---- */

size_t index_of_symbol(const struct symbol *s);
static inline int64_t evaluated(sym_int a, const int64_t *values) {
  return a.symbol ? values[index_of_symbol(a.symbol)] : a.value;
}
/* With the entries of the variables set, fills in the others. False if a guard fails. */
bool evaluate_symbols(const symbol_table *table, int64_t *values);
