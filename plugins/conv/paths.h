/* Dense convolution as kernels. Each strategy of blocks.h is a path, which can be forced by its name. The
 * kernel that dispatch finds chooses among them for each call. All share one packing. */
#pragma once

#include "conv/strategy.h"

static bool (*const can_run[STRATEGIES])(const kern_shape *s) = {
    can_run_in_place, can_stash_rows, can_stash_patches, can_stash_pointers, can_take_single_pixels};

static const char *const reasons[STRATEGIES] = {
    "A 1x1 layer's inputs are already as the multiply takes them.",
    "The rows are long enough for whole tiles, and stashing them copies each input only once.",
    "Rows would leave tiles partly empty or crowd L1, so each pixel's inputs are stashed.",
    "With so many input channels, stashing a pointer for each tap is far less to copy.",
    "One pixel reads each weight only once, so it takes several groups of outputs at a time."};

static void run_conv(const kern_conv_args *args) { convolve_in_best_way(args, (call_extras){0}); }

static void run_forced(const kern_conv_args *args, strategy how) {
  const kern_shape shape = turned_shape(args->image.shape);
  const kern_conv_args chosen =
      is_column(&args->image) && can_run[how](&shape) ? turned_args(args, &shape) : *args;
  convolve(&chosen, how, (call_extras){0});
}

static kern_path path_among(const kern_kernel *const paths[STRATEGIES], const kern_conv_args *args,
                            const kern_machine *m) {
  const kern_shape shape = turned_shape(args->image.shape);
  const kern_conv_args chosen = is_column(&args->image) ? turned_args(args, &shape) : *args;
  const strategy how = best_strategy(&chosen, m);
  return (kern_path){paths[how], reasons[how]};
}

#define CONV_PATH(name, how, can, ...)                                                                       \
  static void name##_run(const kern_conv_args *args) { run_forced(args, how); }                              \
  const kern_kernel name = {KERNEL(#name, CONV, RANK_PATH),                                                  \
                            .accepts = (can),                                                                \
                            .packed_size = packed_size,                                                      \
                            .pack = pack,                                                                    \
                            .conv = name##_run,                                                              \
                            __VA_ARGS__}

/* Defines the kernel `name` and its paths. The last arguments set the members that they share. A plugin lists
 * only the paths that its arithmetic can take. */
#define CONV_KERNELS(name, rank, declines_shape, ...)                                                        \
  CONV_PATH(name##_in_place, IN_PLACE, can_run_in_place, __VA_ARGS__);                                       \
  CONV_PATH(name##_rows, ON_ROWS, can_stash_rows, __VA_ARGS__);                                              \
  CONV_PATH(name##_patches, ON_PATCHES, can_stash_patches, __VA_ARGS__);                                     \
  CONV_PATH(name##_pointers, ON_POINTERS, can_stash_pointers, __VA_ARGS__);                                  \
  CONV_PATH(name##_single, ONE_BY_ONE, can_take_single_pixels, __VA_ARGS__);                                 \
  static kern_path name##_path(const kern_conv_args *args, const kern_machine *m) {                          \
    static const kern_kernel *const paths[] = {&name##_in_place, &name##_rows, &name##_patches,              \
                                               &name##_pointers, &name##_single};                            \
    return path_among(paths, args, m);                                                                       \
  }                                                                                                          \
  const kern_kernel name = {                                                                                 \
      KERNEL(#name, CONV, rank), .packed_size = packed_size, .pack = pack, .declines = (declines_shape),     \
      .conv = run_conv,          .conv_path = name##_path,   __VA_ARGS__}
