/* A reader leaves constants where they lie in the file, which the model may not be able to keep. */
#pragma once

#include "model/graph/network.h"

/* Copies them into the network. With `needs_file`, it may leave the large ones there and set that. */
kern_status copy_out_of_file(network *net, const void *file, size_t file_bytes, bool *needs_file);
