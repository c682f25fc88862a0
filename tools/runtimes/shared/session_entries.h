/* ONNX Runtime's configuration entries. Nearly all tune machinery that kern does not have, or allow what it
 * need not do. */
#pragma once

#include <kern/kern.h>

/* Fails with KERN_ERROR_UNSUPPORTED for one that kern cannot ignore without changing a result. */
kern_status check_session_entry(const char *key, const char *value);
