#include <kern/kern.h>

const char *kern_version(void) { return KERN_VERSION_STRING; }
