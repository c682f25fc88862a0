/* Packs weights of 8 bits, as signed bytes. `flip` makes them so. The including file first defines UNIT_TAPS,
 * and weight_position(lane, tap), which is the byte of a unit's weights. */
#pragma once

#include "simd/integer.h"

INLINE uint32_t sum_as_signed(const uint8_t *from, size_t count, uint8_t flip) {
  const size_t whole = count / 16 * 16;
  uint32_t sum = q_sum_of_bytes((const char *)from, whole, flip ^ 0x80) - 128 * (uint32_t)whole;
  for (size_t i = whole; i < count; i++) sum += (uint32_t)(int8_t)(from[i] ^ flip);
  return sum;
}

/* Where a lane's taps lie side by side, they move as one word. */
INLINE void pack_unit(int8_t *to, size_t lane, const uint8_t *from, size_t taps, uint8_t flip) {
  if (taps < UNIT_TAPS || weight_position(0, 1) != 1) {
    for (size_t tap = 0; tap < taps; tap++) to[weight_position(lane, tap)] = (int8_t)(from[tap] ^ flip);
    return;
  }
  uint64_t word = 0;
  memcpy(&word, from, UNIT_TAPS);
  word ^= UINT64_MAX / UINT8_MAX * flip;
  memcpy(to + weight_position(lane, 0), &word, UNIT_TAPS);
}

/* One vector of channels, of which `used` exist: `taps` weights from `start` in each of their rows. Its lanes
 * are filled together, so that each cache line is written once. */
INLINE void pack_units(int8_t *to, size_t unit_step, const uint8_t *const *rows, size_t used, size_t start,
                       size_t taps, uint8_t flip) {
  for (size_t k = 0; k < taps; k += UNIT_TAPS, to += unit_step)
    if (used == LANES && k + UNIT_TAPS <= taps)
      UNROLLED (lane, LANES) pack_unit(to, lane, rows[lane] + start + k, UNIT_TAPS, flip);
    else
      for (size_t lane = 0; lane < used; lane++)
        pack_unit(to, lane, rows[lane] + start + k, min_size(taps - k, UNIT_TAPS), flip);
}
