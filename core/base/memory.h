/* The allocator. */
#pragma once

#include "base/error.h"

/* Zeroed, aligned to a cache line, released with free(). On failure: NULL, with the error set. */
void *allocate(size_t count, size_t size, const char *purpose);
/* Gives the system back the whole pages among these bytes of an allocation, which nothing may read again. */
void discard_pages(const void *start, size_t bytes);

/* For bytes that are about to be written for the first time: saves a page fault for each page. */
void populate_pages(void *start, size_t bytes);
