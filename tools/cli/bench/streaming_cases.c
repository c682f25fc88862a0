#include "cli/bench/streaming_cases.h"

void add_rmax_cases(const settings *s, problem_list *list) {
  if (s->size[1])
    list->items[list->count++] =
        (problem){.op = KERN_OPERATOR_RMAX, .batch = s->size[0] > 1 ? s->size[0] : 0, .n = s->size[1]};
  for (size_t n = 1000; !s->size[1] && n <= 100000000; n *= 10)
    list->items[list->count++] = (problem){.op = KERN_OPERATOR_RMAX, .n = n};
  for (size_t n = 8; !s->size[1] && n <= 128; n *= 4)
    list->items[list->count++] = (problem){.op = KERN_OPERATOR_RMAX, .batch = 1000, .n = n};
}

void add_window_cases(const settings *s, problem_list *list) {
  for (size_t i = 0; i < (s->size[1] ? 1 : 2); i++)
    for (size_t j = 0; j < (s->shift < 0 ? 2 : 1); j++)
      list->items[list->count++] = (problem){.op = KERN_OPERATOR_WINDOW,
                                             .batch = or_default(s->size[0], i ? 10 : 1),
                                             .n = or_default(s->size[1], 400),
                                             .shift = s->shift >= 0 ? (uint32_t)s->shift
                                                      : j           ? 15
                                                                    : 12};
}

void add_requantize_cases(const settings *s, problem_list *list) {
  const size_t caches[] = {or_default(kern_cpu()->l1d_bytes, 32 << 10),
                           or_default(kern_cpu()->l2_bytes, 256 << 10)};
  const kern_type type = s->type == KERN_TYPE_S8 ? KERN_TYPE_S8 : KERN_TYPE_U8;
  const int32_t zero = type == KERN_TYPE_S8 ? 0 : 128;
  const size_t channels = or_default(s->channels, 1);
  for (size_t i = 0; i < (s->size[1] ? 1 : 2); i++)
    for (kern_requantize_scheme scheme = KERN_REQUANTIZE_FP32; scheme <= KERN_REQUANTIZE_TFLITE; scheme++) {
      if (s->scheme >= 0 && s->scheme != (int)scheme) continue;
      const size_t fitting = or_default((caches[i] - 1024) / 5 / 16 * 16 / channels, 1) * channels;
      list->items[list->count++] = (problem){.op = KERN_OPERATOR_REQUANTIZE,
                                             .n = or_default(s->size[0] * s->size[1], fitting),
                                             .requantize = {.scheme = scheme,
                                                            .type = type,
                                                            .scale = 0x1p-12,
                                                            .channels = s->channels,
                                                            .zero_point = zero,
                                                            .clamp = true,
                                                            .min = zero - 127,
                                                            .max = zero + 126}};
    }
}
