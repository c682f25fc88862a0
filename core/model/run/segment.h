/* A segment is a program that is bound to one set of sizes: its plan, and what that is for. */
#pragma once

#include "model/compile/program.h"

typedef struct segment {
  plan plan;
  size_t end; /* a position */
  bool describes_steps;
  port *inputs, *outputs; /* as the program has them, but with no symbols */
  port *conditions;
  size_t input_count, output_count, condition_count;
  /* These are for whoever keeps it. */
  struct segment *next;
  program *unshared_program; /* NULL, or its own, of which it is one of the users */
} segment;

/* `sizes` is what program_fits() made of the values. If the settings keep constants, the segment needs the
 * program for as long as it lasts. */
kern_status bind_program(const program_request *request, const program *source, const int64_t *sizes,
                         segment **made);
bool segment_fits(const segment *s, const value *values);
void destroy_segment(segment *s);
