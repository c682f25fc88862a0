/* Finds the keys that count for each query, so that attention can skip the others. It goes by the values of
 * the masks, and so serves any way of making them. All heads and layers with the same masks share it. */
#pragma once

#include "model/operators/movement/strided_view.h"

/* As in a kern_score_term. */
typedef struct {
  float fill;
  bool hidden_at, replaces;
} mask_form;

typedef struct {
  size_t count;
  mask_form forms[KERN_MAX_SCORE_TERMS];
} score_terms;

/* A row of its I32 output. */
typedef struct {
  uint32_t allowed[2];  /* the first key and the end, as the inputs give them */
  uint32_t unmasked[2]; /* the same, less those at both ends that the terms push far down */
  float gap;            /* by which those lie below one that stays */
  uint32_t is_plain;    /* whether the terms leave the scores of the unmasked keys as they are */
} query_spans;
enum { SPAN_ELEMENTS = sizeof(query_spans) / sizeof(int32_t) };

/* The inputs are the number of keys; each query's first key and its end, as I32 columns or NULL; and the
 * terms. All are broadcast together. The options are a score_terms. */
enum {
  KEY_COUNT_INPUT,
  BEGINS_INPUT,
  ENDS_INPUT,
  SPAN_TERMS_INPUT,
  SPAN_INPUTS = SPAN_TERMS_INPUT + KERN_MAX_SCORE_TERMS
};
extern const node_kind key_spans_kind;

/* A term, as a step finds it. */
typedef struct {
  kern_score_term form;
  matrix_list matrices;
} listed_term;

kern_status list_terms(planner *p, const score_terms *terms, tensor *const *tensors, const extents *batch,
                       listed_term *listed);
/* From a row of one of its matrices. */
kern_score_term term_from(const listed_term *term, char *data, size_t matrix, size_t row);
