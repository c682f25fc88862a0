/* The largest logit, as a softmax needs it. */
#include <kern/kern.h>
#include <stdio.h>

int main(void) {
  const float logits[] = {-1, 2.5f, 0.25f};
  float max = 0;
  if (kern_rmax_f32(NULL, 3, logits, &max) != KERN_OK) {
    fprintf(stderr, "%s\n", kern_last_error());
    return 1;
  }
  printf("%g\n", max);
  return 0;
}
