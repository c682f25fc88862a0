/* Prefetches the next group's weights while this one's are used. A core reads memory a third faster in
 * several streams than in one, so it goes through the four quarters of them in turn. */
#pragma once

#include "simd/simd.h"

/* How far each of several long streams fetches ahead of itself instead. On Zen 3, 1024 is up to a quarter
 * slower. */
enum { STREAM_AHEAD = 256 };

typedef struct {
  uintptr_t start;
  size_t offset, quarter, wrap;
} fetcher;

/* For `count` calls of fetch_more, which should be one for each cache line or more. */
INLINE fetcher fetcher_for(const void *start, size_t bytes, size_t count) {
  const size_t quarter = divide_up(bytes, 4),
               progress = min_size(divide_up(bytes, max_size(count, 1)), CACHE_LINE);
  return (fetcher){(uintptr_t)start, 0, quarter, 4 * quarter - min_size(progress, quarter)};
}

INLINE void fetch_more(fetcher *f) {
  prefetch(NULL, f->start + f->offset);
  f->offset += f->quarter;
  f->offset -= f->offset >= f->wrap ? f->wrap : 0;
}
