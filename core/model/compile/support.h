/* What can be checked of a network without its shapes. */
#pragma once

#include "model/graph/network.h"

/* Lists all that kern lacks for it, in one message. If that is nothing, checks each node's types and
 * scales. */
kern_status check_support(network *net);
/* The same for one graph, only as yes or no. */
bool is_supported(const graph *g);
/* The types and scales of one node that an expansion has made. */
kern_status check_node(const node *n);
