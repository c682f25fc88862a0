/* The benchmarks behind `kern bench`. */
#pragma once

#include "cli/bench/lineup.h"
#include "cli/bench/report.h"

void bench_operator(context_cache *contexts, kern_operator op, report *r);
void bench_products(context_cache *contexts, report *r);
void bench_networks(context_cache *contexts, report *r);
void bench_model(context_cache *contexts, report *r);
void bench_cliffs(context_cache *contexts, report *r);
void bench_threads(context_cache *contexts, report *r);
/* Must run before any other context is made. */
void bench_startup(const settings *s);
