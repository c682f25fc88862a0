/* Finds a formula in a graph. A pattern describes a tensor, and reads like the formula that computes it:
 *
 *     NODE(ROOT, BINARY(MULTIPLY), .commutes = true, .inputs = {ANY(X), NODE(GATE, UNARY(LOGISTIC), .inputs =
 * {ANY(X)})})
 *
 * Each part captures its tensor in a slot. A slot that is named twice must hold the same tensor both
 * times. */
#pragma once

#include "model/operators/formula.h"

enum { ROOT, MOST_SLOTS = 14, MOST_PATTERN_INPUTS = 3 };

typedef struct pattern {
  size_t slot;
  bool is_computed; /* by a node, which must then fit all that is set below */
  const node_kind *kind;
  kern_function function;
  uint32_t kind_flags;
  bool (*holds)(const node *n);
  bool has_one_reader; /* so that the node goes away with its reader */
  bool commutes;       /* its first two inputs may match either way round */
  const struct pattern *inputs[MOST_PATTERN_INPUTS];
} pattern;

#define ANY(slot_number) (&(const pattern){.slot = (slot_number)})
#define NODE(slot_number, ...) (&(const pattern){.slot = (slot_number), .is_computed = true, __VA_ARGS__})
#define UNARY(name) .kind = &unary_kind, .function = KERN_FUNCTION_##name
#define BINARY(name) .kind = &binary_kind, .function = KERN_FUNCTION_##name

/* These are of floats, and clamp nothing. */
#define PLAIN_BINARY(slot, name, ...) NODE(slot, BINARY(name), .holds = is_plain_float, __VA_ARGS__)
#define PRODUCT(slot, a, b) PLAIN_BINARY(slot, MULTIPLY, .commutes = true, .inputs = {a, b})
#define SUM(slot, a, b) PLAIN_BINARY(slot, ADD, .commutes = true, .inputs = {a, b})
#define DIFFERENCE(slot, a, b) PLAIN_BINARY(slot, SUBTRACT, .inputs = {a, b})

typedef struct {
  tensor *tensors[MOST_SLOTS];
} match;

static inline node *node_in(const match *m, size_t slot) { return m->tensors[slot]->producer; }

/* A float constant with one value, or with one for each index of the last axis of `x`. */
bool is_channel_list(const tensor *t, const tensor *x);
/* False unless it is one constant float. */
bool read_number(const tensor *t, float *value);
/* Whether it gives floats, and clamps none. */
bool is_plain_float(const node *n);
/* Likewise, and whether it is a binary node of that function. It may be NULL. */
bool is_plain_binary(const node *n, kern_function function);
/* The number by which the node, which may be NULL, multiplies its other input. 0 if it does something else,
 * or if the number is so huge or tiny that moving it could take a value out of the range of floats. */
float factor_of(const node *n, tensor **scaled);
/* The tensor whose bytes it is. */
tensor *behind_views(tensor *t);
/* Itself, unless it is the result of a broadcast. */
tensor *before_broadcast(tensor *t);
/* Makes the node only pass on that tensor, in its own output's shape. */
kern_status replace_with_view(formula *f, node *n, tensor *source);

/* Two tensors, each with its pattern, in the same slots. */
bool match_both(const pattern *first, tensor *x, const pattern *second, tensor *y, match *found);

typedef struct {
  const pattern *pattern; /* NULL ends a list of rules */
  /* NULL, or what must hold between the parts. */
  bool (*fits)(const planner *p, const match *m);
  /* It replaces the root's node, and may insert others before that. */
  kern_status (*apply)(planner *p, const match *m);
} rule;

/* Goes through the nodes once, in order, and applies to each the first rule that fits it, until none does. */
kern_status apply_rules(planner *p, const rule *rules);
