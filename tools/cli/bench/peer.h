/* Other implementations to compare with. Each is a module in peers/ beside the command, exporting
 * `kern_peer`; none is installed. */
#pragma once

#include "cli/bench/measure.h"
#include "testkit/network.h"

/* The functions set run, destroy and state, or return false for work that the peer cannot do. */
typedef struct {
  const char *name;
  uint64_t operators; /* of OPERATOR_BIT. For PRODUCT, it is given a 1x1 CONV */
  /* Writes the problem's output. */
  bool (*prepare)(const problem *p, size_t threads, contender *c);
  /* Writes `logits`. May be NULL. */
  bool (*prepare_network)(const network *net, size_t threads, float *logits, contender *c);
} peer;

#define OPERATOR_BIT(name) (UINT64_C(1) << KERN_OPERATOR_##name)
#define EXPORT_PEERS(...) __attribute__((visibility("default"))) const peer kern_peer[] = {__VA_ARGS__, {0}}

enum { MAX_PEERS = 4 };

typedef struct {
  const peer *items[MAX_PEERS];
  size_t count;
} peer_list;

/* Those that offer the operator; with 0, those that run networks. */
peer_list peers_load(kern_operator op);
