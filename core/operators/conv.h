/* What models need of dense convolution beyond its public functions. */
#pragma once

#include <kern/kern.h>

/* With `rounds_once`, a quantized sum is multiplied by 31 bits of the double scale and rounded once, whatever
 * the scheme. LiteRT's reference FULLY_CONNECTED does that, and no public scheme does. */
kern_status conv_create(kern_context *ctx, const kern_conv_desc *desc, bool rounds_once, kern_conv **op);
