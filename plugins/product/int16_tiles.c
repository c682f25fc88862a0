#include "product/int16_tiles.h"

const tile_function int16_tiles[] = {TILE_FUNCTIONS};
