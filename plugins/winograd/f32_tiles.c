#include "winograd/f32_tiles.h"

const tile_function winograd_f32_tiles[] = {TILE_FUNCTIONS};
