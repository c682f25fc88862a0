/* Two overlapping frames of audio, under a window in Q15. */
#include <kern/kern.h>
#include <stdio.h>

int main(void) {
  const int16_t audio[] = {1000, 2000, 4000, 6000, 10000, 12000};
  const int16_t window[] = {0, 8192, 16384, 8192};
  int16_t f[2][4];
  if (kern_window_s16(NULL, 2, 4, audio, /* hop */ 2, window, /* shift */ 15, f[0]) != KERN_OK) {
    fprintf(stderr, "%s\n", kern_last_error());
    return 1;
  }
  printf("%d %d %d %d / %d %d %d %d\n", f[0][0], f[0][1], f[0][2], f[0][3], f[1][0], f[1][1], f[1][2],
         f[1][3]);
  printf("by %s\n", kern_window_kernel(NULL, 15)->name);
  return 0;
}
