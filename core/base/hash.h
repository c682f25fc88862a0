#pragma once

#include <stdint.h>

/* 2^64 over the golden ratio. Multiplying by it spreads a key's bits into the high ones. */
#define GOLDEN_RATIO UINT64_C(0x9E3779B97F4A7C15)
