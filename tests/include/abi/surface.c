/* Makes the whole of the headers reachable from exported symbols, which is all that abidiff looks at. */
#include <kern/model.h>
#include <kern/plugin.h>

const kern_plugin *plugin_abi;
const kern_plugin_elf_note *note_abi;
const kern_context_flag *context_flag_abi;
const kern_kernel_flag *kernel_flag_abi;
const kern_model_flag *model_flag_abi;
const kern_trait *trait_abi;
const kern_map_args *map_abi;
const kern_reduce_args *reduce_abi;

/* Macros leave no trace in a binary; as enumerators they do. */
#define PIN(macro) PINNED_##macro = (macro)
#define PIN_BIT(feature) PINNED_##feature = __builtin_ctzll(KERN_FEATURE_##feature)
const enum pinned {
  PIN(KERN_PLUGIN_ABI_MAJOR),
  PIN(KERN_NOTE_TYPE),
  PIN(KERN_POINTWISE_CHANNEL_STEP),
  PIN(KERN_LEVEL_SCALAR),
  PIN(KERN_LEVEL_VECTOR),
  PIN(KERN_LEVEL_SSE2),
  PIN(KERN_LEVEL_SSSE3),
  PIN(KERN_LEVEL_SSE41),
  PIN(KERN_LEVEL_AVX),
  PIN(KERN_LEVEL_FMA3),
  PIN(KERN_LEVEL_AVX2),
  PIN(KERN_LEVEL_AVXVNNI),
  PIN(KERN_LEVEL_AVX512),
  PIN(KERN_LEVEL_AVX512VNNI),
  PIN(KERN_LEVEL_NEON),
  PIN(KERN_LEVEL_NEONFMA),
  PIN(KERN_LEVEL_NEONDOT),
  PIN(KERN_LEVEL_NEONI8MM),
  PIN(KERN_LEVEL_CUSTOM),
  PIN_BIT(SSE2),
  PIN_BIT(SSSE3),
  PIN_BIT(SSE41),
  PIN_BIT(AVX),
  PIN_BIT(F16C),
  PIN_BIT(XOP),
  PIN_BIT(FMA3),
  PIN_BIT(AVX2),
  PIN_BIT(AVXVNNI),
  PIN_BIT(AVX512F),
  PIN_BIT(AVX512BW),
  PIN_BIT(AVX512DQ),
  PIN_BIT(AVX512VL),
  PIN_BIT(AVX512VNNI),
  PIN_BIT(VFP),
  PIN_BIT(NEON),
  PIN_BIT(NEON_FP16),
  PIN_BIT(NEON_FMA),
  PIN_BIT(NEON_V8),
  PIN_BIT(FP16_ARITH),
  PIN_BIT(NEON_DOT),
  PIN_BIT(I8MM),
  PIN_BIT(SVE),
} * macro_abi;
