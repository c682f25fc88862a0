#include "product/f32_tiles.h"

const tile_function f32_tiles[] = {TILE_FUNCTIONS};
