/* Turns one of the lists in this folder into a plugin. The build names the list in PLUGIN_LIST, and reads it
 * too, to learn which files to compile. A list has these lines:
 *
 *   PLUGIN(name, features)      once
 *   USE(kernel, "file.c")       a kernel, and the file that defines it, with any .S file of the same name
 *   SHARED("file.c")            code that several kernels call
 *   HALF_WIDTH("file.c")        the file is compiled a second time, for vectors of half the width
 *
 * A list may include those in parts/. The only condition that the build understands is `#ifdef
 * KERN_ASSEMBLY`, with an optional `#else`. Under any other, the file is compiled all the same. */
#include "kernel.h"

const kern_machine *_Atomic attached_machine;

static void attach(const kern_machine *machine) { attached_machine = machine; }

#ifdef SIMD_EMULATED /* the tests' build of an ISA runs on any CPU */
#  define NEEDED(features) 0
#else
#  define NEEDED(features) (features)
#endif

#define SHARED(file)
#define HALF_WIDTH(file)

/* The list is read twice: for the declarations, and for the kernels. */
#define PLUGIN(name, features) KERN_DECLARE_PLUGIN_NOTE(name, PLUGIN_LEVEL, NEEDED(features), 0);
#define USE(kernel, file) extern const kern_kernel kernel;
#include PLUGIN_LIST

#undef PLUGIN
#define PLUGIN(name, features)
#undef USE
#define USE(kernel, file) &(kernel),
static const kern_kernel *const kernels[] = {
#include PLUGIN_LIST
};

KERN_API const kern_plugin kern_plugin_entry = {sizeof(kern_plugin),
                                                .kernel_count = sizeof kernels / sizeof(const kern_kernel *),
                                                .kernels = kernels, .attach = attach};
