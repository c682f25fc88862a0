#include "cli/combinations.h"

#include <string.h>

void check_combination(const settings *s, const bool *given) {
  const bool bench = strcmp(s->command, "bench") == 0;
  if (place_in(COMMANDS, s->command) < 0) usage_error("there is no command \"%s\"", s->command);
  if (bench && place_in(BENCHMARKS, s->operand) < 0) usage_error("bench needs one of: %s", BENCHMARKS);
  if (s->operand && place_in("bench check", s->command) < 0)
    usage_error("%s takes no \"%s\"", s->command, s->operand);
  for (option_id i = 0; i < OPTION_COUNT; i++) {
    if (given[i] && !option_applies(i, s->command, bench ? s->operand : NULL))
      usage_error("--%s does not apply here; it is for: %s", options[i].name, options[i].scope);
    if (given[i] && i >= TAPS && i <= OUTPUTS && !given[SHAPE])
      usage_error("--%s needs --shape", options[i].name);
    if (given[i] && i >= TAPS && i <= OUTPUTS && s->model)
      usage_error("--%s does not apply to a model", options[i].name);
  }
  if ((given[TYPE] || given[SCHEME]) && !given[SHAPE] && place_in("info check", s->command) >= 0)
    usage_error("--%s needs --shape", given[TYPE] ? "type" : "scheme");
  if (bench && given[TYPE] && s->type == KERN_TYPE_F32 && strcmp(s->operand, "requantize") == 0)
    usage_error("--type is \"f32\"; requantize gives s8 or u8");
  if (bench && s->size[0] > 1 && strcmp(s->operand, "requantize") == 0)
    usage_error("--size has rows, but %s takes one run of elements", s->operand);
  if (given[MULTIPLIER] && given[OUTPUTS]) usage_error("give --multiplier or --outputs, not both");
  if (given[SET] && (given[SHAPE] || given[MODEL]))
    usage_error("give --set or --%s, not both", given[SHAPE] ? "shape" : "model");
  if (given[MODEL] && (given[TYPE] || given[SCHEME]))
    usage_error("--type and --scheme do not apply to a model, which has its own");
  if (given[MEAN] != given[DEVIATION]) usage_error("give --mean and --std together");
  if (given[DEVIATION] && !given[RANGE] && s->deviation.values[0] < 1)
    usage_error("--std is below 1, as for values from 0 to 1, but pixels go up to 255; give --range 0,1 too, "
                "or --range 0,255");
  if (given[EXACT] && given[FAST]) usage_error("give --exact or --fast, not both");
  if ((given[EXACT] || given[FAST] || given[SIGNATURE]) && s->model == NULL &&
      place_in("bench exec", s->command) < 0)
    usage_error("--%s needs --model", given[EXACT] ? "exact" : given[FAST] ? "fast" : "signature");
}
