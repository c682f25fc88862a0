/* The arithmetic of both kernels for floats, whose tiles are compiled once. */
#pragma once

#include "product/f32.h"

typedef float stashed;

#define SHARED_TILES winograd_f32_tiles
#include "winograd/tiles.h"
