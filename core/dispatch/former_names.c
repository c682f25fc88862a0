#include "dispatch/former_names.h"

#include "base/sizes.h"

#include <string.h>

/* Each list has spaces between its words. */
static const struct {
  const char *plugins, *kernels, *successor;
} former[] = {
    {"vector sse2 avx fma3 avx512 neon neonfma",
     "dwconv_f32_3x3 dwconv_f32_3x3_lean dwconv_f32_3x3_narrow dwconv_f32_3x3_wide", "dwconv_f32_3x3_tiles"},
    {"avx2", "dwconv_q8_3x3_lean", "dwconv_q8_3x3_asm"},
    {"avx512vnni", "dwconv_q8_stacked", "dwconv_q8_quads"},
    {"vector sse2 avx",
     "dwconv_f32_flat dwconv_f32_row dwconv_f32_row_bands dwconv_f32_row_strips dwconv_f32_row_streamed",
     NULL},
    {"sse2 sse41", "dwconv_q8_flat dwconv_q8_row", NULL},
    {"fma3 avx512", "dwconv_f32_permuted", NULL},
};

static bool has_word(const char *list, const char *word, size_t length) {
  for (size_t listed; *list; list += listed + (list[listed] == ' ')) {
    listed = strcspn(list, " ");
    if (listed == length && memcmp(list, word, length) == 0) return true;
  }
  return false;
}

bool is_former_kernel(const char *name, const char **successor) {
  const char *dot = strchr(name, '.');
  for (size_t i = 0; dot && i < COUNT_OF(former); i++)
    if (has_word(former[i].plugins, name, (size_t)(dot - name)) &&
        has_word(former[i].kernels, dot + 1, strlen(dot + 1))) {
      *successor = former[i].successor;
      return true;
    }
  return false;
}
