/* A program that links allocator.c replaces glibc's allocator entry points, to count allocations and to make
 * them fail. */
#pragma once

#include <stdatomic.h>

/* The allocation that brings `attempts` to `failing_attempt` fails. */
extern atomic_long attempts, failing_attempt, live_bytes;
extern atomic_size_t largest_request; /* for aligned memory */
