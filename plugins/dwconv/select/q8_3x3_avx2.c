/* Chooses whether the AVX2 assembly for quantized 3x3 prefetches, which costs 5% where it is not needed. */
#include "dwconv/select/selector.h"
#include "simd/integer.h"

extern const kern_kernel dwconv_q8_3x3_asm_warm, dwconv_q8_3x3_asm_streamed;

enum { FAR_BYTES = 1 << 20 }; /* of input; measured on Zen 3 */

static kern_path select_path(const kern_dwconv_args *args, const kern_machine *m, bool cold) {
  const view v = first_view(args);
  const bool is_far = cold || (has_fast_l3(m) ? input_span(&v) >= FAR_BYTES : spills_to_slow_l3(args, m));
  const kern_kernel *wanted = is_far ? &dwconv_q8_3x3_asm_streamed : &dwconv_q8_3x3_asm_warm;
  const kern_path possible = wanted->select_dwconv(args, m, cold); /* a large bias rules out both */
  return possible.kernel == wanted ? (kern_path){wanted, cold     ? IS_IN_MEMORY
                                                         : is_far ? EXCEEDS_L2
                                                                  : IS_CACHED}
                                   : possible;
}

#define PACKER(shape) (&dwconv_q8_3x3_asm_warm)
SELECTOR(dwconv_q8_3x3_asm, RANK_SPECIAL, Q_TYPES, 0, PACKER, NULL, select_path);
