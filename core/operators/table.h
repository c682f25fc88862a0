/* Every operator that this release knows. */
#pragma once

#include "dispatch/operator_info.h"

extern const operator_info operator_table[];
