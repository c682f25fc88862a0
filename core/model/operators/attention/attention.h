/* Scaled dot-product attention, as plugin.h defines it. Each tensor is a list of matrices, and their batch
 * axes are broadcast together. So heads that share their keys are an axis along which those have size 1. */
#pragma once

#include "model/operators/attention/key_spans.h"
#include "model/operators/formula.h"

enum {
  QUERIES_INPUT,
  KEYS_INPUT,
  VALUES_INPUT,
  /* The rest may be NULL. */
  SINKS_INPUT, /* a matrix of one element for each head */
  SPANS_INPUT, /* of a key_spans_kind with the same terms */
  TERMS_INPUT, /* each has one row, or one for each query */
  /* One number, h. The output is then [batch / h][rows][h][depth], as the next layer takes it. */
  HEADS_INPUT = TERMS_INPUT + KERN_MAX_SCORE_TERMS,
  ATTENTION_INPUTS
};

typedef struct {
  float scale, cap;
  bool zeroes_empty, zeroes_nan;
  score_terms terms;
} attention_options;

/* A second output, if it has one, gets the softmax of the scores. It then has no sinks. */
extern const node_kind attention_kind;

typedef struct {
  tensor *queries, *keys, *values, *sinks;
  tensor *begins, *ends;               /* as for key_spans_kind */
  tensor *terms[KERN_MAX_SCORE_TERMS]; /* any shapes that can be broadcast to the scores' */
  attention_options options;
} attention_request;

/* `form` counts for a term of BOOL. */
static inline void add_score_term(attention_request *r, tensor *term, mask_form form) {
  r->terms[r->options.terms.count] = term;
  r->options.terms.forms[r->options.terms.count++] = form;
}

/* `probabilities` may be NULL. */
tensor *attention_of(formula *f, attention_request r, tensor **probabilities);
