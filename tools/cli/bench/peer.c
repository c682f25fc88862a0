#include "cli/bench/peer.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

peer_list peers_load(kern_operator op) {
  static const char *const modules[] = {"baseline", "xnnpack", "onednn", "loops"};
  peer_list list = {0};
  char folder[PATH_MAX] = "", path[PATH_MAX + 32];
  char *slash = readlink("/proc/self/exe", folder, sizeof folder - 1) > 0 ? strrchr(folder, '/') : NULL;
  if (slash == NULL) return list;
  *slash = '\0';
  const bool has_baseline = getenv("KERN_BASELINE") != NULL; /* then it is the only rival */
  for (size_t i = !has_baseline; i < (has_baseline ? 1 : COUNT_OF(modules)); i++) {
    snprintf(path, sizeof path, "%s/peers/%s.so", folder, modules[i]);
    if (access(path, F_OK) != 0) continue;
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL); /* stays loaded: peers keep threads */
    const peer *p = module ? dlsym(module, "kern_peer") : NULL;
    if (p == NULL) fprintf(stderr, "kern: leaving out a peer: %s\n", dlerror());
    for (; p && p->name && list.count < MAX_PEERS; p++)
      if (op ? p->operators >> op & 1 : p->prepare_network != NULL) list.items[list.count++] = p;
  }
  return list;
}
