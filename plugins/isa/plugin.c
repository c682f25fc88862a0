/* Turns one of the lists in this folder into a plugin. The build names the list in PLUGIN_LIST, and reads it
 * too, to learn which files to compile. A list has these lines:
 *
 *   PLUGIN(name, features)      once
 *   USE(kernel, "file.c")       a kernel, and the file that defines it, with any .S file of the same name
 *   ALIAS("name", kernel)       a name that a release has had, and the kernel that now answers to it
 *   HALF_WIDTH("file.c")        the file is compiled a second time, for vectors of half the width
 *
 * A list may include another of this folder. The only condition that the build understands is `#ifdef
 * KERN_ASSEMBLY`, with an optional `#else`. Under any other, the file is compiled all the same. */
#include "kernel.h"

/* Hosts of plugin ABI 1.1 and earlier attach no machine, and get this one. */
static const kern_machine typical_machine = {sizeof typical_machine, 32 << 10, 8, 512 << 10, 8, 0,
                                             KERN_VENDOR_OTHER,      0};
const kern_machine *_Atomic attached_machine = &typical_machine;

static void attach(const kern_machine *machine) { attached_machine = machine; }

#ifdef SIMD_EMULATED /* the tests' build of an ISA runs on any CPU */
#  define NEEDED(features) 0
#else
#  define NEEDED(features) (features)
#endif

#define HALF_WIDTH(file)

/* The list is read three times: for the declarations, for the kernels and for the aliases. */
#define PLUGIN(name, features) KERN_DECLARE_PLUGIN_NOTE(name, PLUGIN_LEVEL, NEEDED(features), 0);
#define USE(kernel, file) extern const kern_kernel kernel;
#define ALIAS(name, kernel)
#include PLUGIN_LIST

#undef PLUGIN
#define PLUGIN(name, features)
#undef USE
#define USE(kernel, file) &(kernel),
static const kern_kernel *const kernels[] = {
#include PLUGIN_LIST
};

#undef USE
#define USE(kernel, file)
#undef ALIAS
#define ALIAS(name, kernel) {name, &(kernel)},
static const kern_alias aliases[] = {
#include PLUGIN_LIST
    {NULL, NULL}, /* C has no empty arrays */
};

KERN_API const kern_plugin kern_plugin_entry = {sizeof(kern_plugin),
                                                NULL,
                                                sizeof kernels / sizeof(const kern_kernel *),
                                                kernels,
                                                sizeof aliases / sizeof aliases[0] - 1,
                                                aliases,
                                                attach};
