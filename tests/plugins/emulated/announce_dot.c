/* qemu runs 32-bit Arm's dot products, but leaves them out of the feature word. Preloaded, this adds them. */
#include <sys/auxv.h>

unsigned long real_getauxval(unsigned long type) __asm__("__getauxval");

__attribute__((visibility("default"))) unsigned long getauxval(unsigned long type) {
  return real_getauxval(type) | (type == AT_HWCAP ? 1UL << 24 : 0);
}
