/* Small plugins, sound or flawed in one way each. The build defines NAME, and IS_<name> for the flaw. */
#include <kern/plugin.h>

#include <math.h>
#include <stdlib.h>

#ifdef IS_newer_major
#  undef KERN_PLUGIN_ABI_MAJOR
#  define KERN_PLUGIN_ABI_MAJOR 2
#endif

#ifdef IS_missing_dependency
int absent_function(void);
__attribute__((constructor)) static void use_dependency(void) { absent_function(); }
#endif

#if defined(IS_trapping)
#  define FEATURES (KERN_FEATURE_XOP | KERN_FEATURE_SVE) /* no CPU has both */
__attribute__((constructor)) static void trap(void) { __builtin_trap(); }
#elif defined(IS_unknown_feature) || defined(IS_probe_yes) || defined(IS_probe_no)
#  define FEATURES (UINT64_C(1) << 63)
#else
#  define FEATURES 0
#endif

static float rmax(size_t n, const float *x) {
  float max = x[0];
  for (size_t i = 1; i < n; i++) max = x[i] > max || isnan(x[i]) ? x[i] : max;
  return max;
}

static const kern_kernel sound = {sizeof sound, "rmax", KERN_OPERATOR_RMAX, .priority = KERN_LEVEL_CUSTOM,
                                  .rmax = rmax};

#if defined(IS_no_plugin)
KERN_API const kern_kernel *const something_else = &sound;

#elif defined(IS_no_function)
static const kern_kernel hollow = {sizeof hollow, "window", KERN_OPERATOR_WINDOW, .rmax = rmax};
KERN_DECLARE_PLUGIN(NAME, KERN_LEVEL_CUSTOM, FEATURES, &hollow, &sound);

#elif defined(IS_null_kernel)
KERN_DECLARE_PLUGIN(NAME, KERN_LEVEL_CUSTOM, FEATURES, &sound, NULL);

#elif defined(IS_twin_kernels)
KERN_DECLARE_PLUGIN(NAME, KERN_LEVEL_CUSTOM, FEATURES, &sound, &sound);

#elif defined(IS_same_name)
KERN_DECLARE_PLUGIN("good", KERN_LEVEL_CUSTOM, FEATURES, &sound);

#elif defined(IS_probe_yes) || defined(IS_probe_no)
static bool probe(void) { return NAME[6] == 'y'; }
KERN_DECLARE_PLUGIN_WITH_PROBE(NAME, KERN_LEVEL_CUSTOM, FEATURES, probe, &sound);

#elif defined(IS_newer_minor)
#  undef KERN_PLUGIN_ABI_MINOR
#  define KERN_PLUGIN_ABI_MINOR 99
static const struct {
  kern_kernel known;
  void (*future)(void);
} longer = {{sizeof longer, "future", (kern_operator)77, .priority = INT32_MAX}, abort};
KERN_DECLARE_PLUGIN(NAME, KERN_LEVEL_CUSTOM, FEATURES, &longer.known, &sound);

#elif defined(IS_wrong)
static float off_by_one(size_t n, const float *x) { return rmax(n > 1 ? n - 1 : 1, x); }
static float reads_too_far(size_t n, const float *x) {
  return (void)((const volatile float *)x)[n], rmax(n, x);
}
static float reads_too_early(size_t n, const float *x) {
  return (void)((const volatile float *)x)[-1], rmax(n, x);
}
static float crashes(size_t n, const float *x) { return n > 20 ? (abort(), 0.0f) : rmax(n, x); }

static void writes_too_far(const kern_window_args *args) {
  for (size_t row = 0; row < args->rows; row++)
    for (size_t i = 0; i < args->length; i++) {
      const int32_t y = args->input[row * args->hop + i] * args->window[i] >> args->shift;
      args->output[row * args->length + i] = (int16_t)(y < INT16_MIN   ? INT16_MIN
                                                       : y > INT16_MAX ? INT16_MAX
                                                                       : y);
    }
  args->output[args->rows * args->length] = 0;
}

#  define WRONG_RMAX(function)                                                                               \
    &(const kern_kernel) {                                                                                   \
      sizeof(kern_kernel), #function, KERN_OPERATOR_RMAX, .priority = KERN_LEVEL_CUSTOM + 1,                 \
                                                          .rmax = (function)                                 \
    }
static const kern_kernel overrun = {sizeof overrun, "writes_too_far", KERN_OPERATOR_WINDOW,
                                    .priority = KERN_LEVEL_CUSTOM + 1, .window = writes_too_far};
KERN_DECLARE_PLUGIN(NAME, KERN_LEVEL_CUSTOM, FEATURES, WRONG_RMAX(crashes), WRONG_RMAX(off_by_one),
                    WRONG_RMAX(reads_too_far), WRONG_RMAX(reads_too_early), &overrun, &sound);

#else
KERN_DECLARE_PLUGIN(NAME, KERN_LEVEL_CUSTOM, FEATURES, &sound);
#endif
