/* A line for the user on how a file became a model's input. */
#pragma once

typedef struct {
  char text[512];
} preparation;

/* Appends, as far as there is room. */
__attribute__((format(printf, 2, 3))) void tell(preparation *p, const char *format, ...);
