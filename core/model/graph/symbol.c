/* An expression is made only once, so the layers of a network share theirs, and binding evaluates few. */
#include "model/graph/symbol.h"

#include "base/hash.h"
#include "scalar/functions.h"

enum { BUCKETS = 512 };

typedef struct symbol {
  symbol_table *table;
  size_t index;           /* its operands have lower ones */
  kern_function function; /* 0 for a variable */
  bool is_guarded;        /* it must keep the example's value */
  sym_int a, b;
  int64_t example;
  struct symbol *same; /* NULL, or an earlier one that a guard makes equal to it */
  struct symbol *next, *next_in_bucket;
} symbol;

size_t index_of_symbol(const symbol *s) { return s->index; }

static bool succeeds(symbol_table *table, kern_status status) {
  if (table->status == KERN_OK) table->status = status;
  return table->status == KERN_OK;
}

static symbol *append(symbol_table *table, symbol description) {
  symbol *made = NULL;
  description.table = table, description.index = table->count;
  if (!succeeds(table, arena_copy(table->memory, &description, sizeof description, (void *)&made)))
    return NULL;
  *(table->last ? &table->last->next : &table->first) = made;
  table->count++;
  return table->last = made;
}

sym_int sym_variable(symbol_table *table, int64_t example) {
  return (sym_int){example, append(table, (symbol){.example = example})};
}

sym_int simplified(sym_int a) {
  while (a.symbol && !a.symbol->is_guarded && a.symbol->same) a.symbol = a.symbol->same;
  return a.symbol && a.symbol->is_guarded ? fixed(a.value) : a;
}

int64_t pinned(sym_int a) {
  a = simplified(a);
  if (a.symbol) a.symbol->is_guarded = true;
  return a.value;
}

/* It puts symbols in the order of their age, and numbers last. */
static uint64_t age_of(sym_int a) { return a.symbol ? a.symbol->index : UINT32_MAX; }

static sym_int find_or_make(kern_function function, sym_int a, sym_int b) {
  const int64_t value = function_of_integers(function, a.value, b.value);
  if (a.symbol == NULL && b.symbol == NULL) return fixed(value);
  symbol_table *table = (a.symbol ? a : b).symbol->table;
  if (table->buckets == NULL && !succeeds(table, ARENA_NEW(table->scratch, table->buckets, BUCKETS)))
    return fixed(value);

  const uint64_t key = (age_of(a) * 61 + age_of(b)) * 67 + (uint64_t)a.value * 71 + (uint64_t)b.value;
  symbol **bucket = &table->buckets[((key + function) * GOLDEN_RATIO >> 32) % BUCKETS], *s = *bucket;
  while (s && !(s->function == function && are_identical(s->a, a) && are_identical(s->b, b)))
    s = s->next_in_bucket;
  if (s == NULL) {
    s = append(table, (symbol){.function = function, .a = a, b, value, .next_in_bucket = *bucket});
    if (s) *bucket = s;
  }
  return simplified((sym_int){value, s});
}

bool sym_compare(kern_function comparison, sym_int a, sym_int b) {
  a = simplified(a), b = simplified(b);
  if (a.symbol == b.symbol) return function_of_integers(comparison, a.value, b.value);
  const bool holds = pinned(find_or_make(comparison, a, b));
  if (comparison != KERN_FUNCTION_EQUAL || !holds) return holds;
  if (a.symbol == NULL || b.symbol == NULL)
    pinned(a.symbol ? a : b);
  else if (age_of(a) < age_of(b))
    b.symbol->same = a.symbol;
  else
    a.symbol->same = b.symbol;
  return true;
}

/* ---- Products keep their number outside, so that reshaping can cancel what two sizes share ---- */

typedef struct {
  sym_int open; /* 1 if there is no symbol */
  sym_int factor;
} product;

static product as_product(sym_int a) {
  const symbol *s = a.symbol;
  if (s == NULL) return (product){fixed(1), a};
  return s->function == KERN_FUNCTION_MULTIPLY && s->b.symbol == NULL ? (product){simplified(s->a), s->b}
                                                                      : (product){a, fixed(1)};
}

static sym_int ordered_product(sym_int a, sym_int b) {
  const sym_int first = age_of(a) <= age_of(b) ? a : b, second = age_of(a) <= age_of(b) ? b : a;
  if (are_identical(second, fixed(0))) return second;
  return are_identical(second, fixed(1)) ? first : find_or_make(KERN_FUNCTION_MULTIPLY, first, second);
}

static sym_int multiply(product a, product b) {
  const sym_int factor = fixed(function_of_integers(KERN_FUNCTION_MULTIPLY, a.factor.value, b.factor.value));
  return ordered_product(ordered_product(a.open, b.open), factor);
}

/* Neither 0, nor so large that its product with another such could wrap. */
static bool is_modest(sym_int a) { return sym_is_above(a, 0) && sym_is_below(a, INT32_MAX); }

/* False unless b plainly divides a. */
static bool cancel(product a, product b, sym_int *quotient) {
  const bool has_same_symbol = are_identical(a.open, b.open);
  if (!is_modest(a.factor) || !is_modest(b.factor) || a.factor.value % b.factor.value != 0 ||
      !(has_same_symbol || are_identical(b.open, fixed(1))) || !is_modest(a.open))
    return false;
  *quotient = ordered_product(has_same_symbol ? fixed(1) : a.open, fixed(a.factor.value / b.factor.value));
  return true;
}

static sym_int divide(kern_function function, sym_int a, sym_int b) {
  const bool gives_quotient = function == KERN_FUNCTION_DIVIDE || function == KERN_FUNCTION_FLOOR_DIVIDE;
  sym_int quotient = a;
  sym_is(b, 0); /* this guard is evaluated before the division is */
  if (are_identical(b, fixed(1)) || cancel(as_product(a), as_product(b), &quotient))
    return gives_quotient ? quotient : fixed(0);
  return find_or_make(function, a, b);
}

sym_int sym_apply(kern_function function, sym_int a, sym_int b) {
  a = simplified(a), b = simplified(b);
  if (a.symbol == NULL && b.symbol == NULL) return fixed(function_of_integers(function, a.value, b.value));
  if (is_comparison(function)) return fixed(sym_compare(function, a, b));
  if (is_division(function)) return divide(function, a, b);
  if (function == KERN_FUNCTION_MULTIPLY) return multiply(as_product(a), as_product(b));
  const bool adds = function == KERN_FUNCTION_ADD, subtracts = function == KERN_FUNCTION_SUBTRACT;
  if ((adds || subtracts) && are_identical(b, fixed(0))) return a;
  if (adds && are_identical(a, fixed(0))) return b;
  return subtracts && are_identical(a, b) ? fixed(0) : find_or_make(function, a, b);
}

bool evaluate_symbols(const symbol_table *table, int64_t *values) {
  for (const symbol *s = table->first; s; s = s->next) {
    if (s->function)
      values[s->index] = function_of_integers(s->function, evaluated(s->a, values), evaluated(s->b, values));
    if (s->is_guarded && values[s->index] != s->example) return false;
  }
  return true;
}
