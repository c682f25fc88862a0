/* The problems of the operators that pass over their input once. */
#pragma once

#include "cli/bench/workload.h"

void add_rmax_cases(const settings *s, problem_list *list);
void add_window_cases(const settings *s, problem_list *list);
void add_requantize_cases(const settings *s, problem_list *list);
