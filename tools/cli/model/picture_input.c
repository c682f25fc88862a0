#include "cli/model/picture_input.h"

#include "cli/model/media.h"
#include "testkit/model_buffers.h"
#include "testkit/names.h"
#include "testkit/npy.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  size_t height, width, channels;
  bool is_planar; /* channels come first, as from PyTorch */
} picture_shape;

static bool is_colour_count(size_t n) { return n == 1 || n == 3 || n == 4; }

/* All zero if the axes are not those of a picture. */
static picture_shape shape_by_axes(const kern_tensor_info *t, const picture *p) {
  const bool has_batch = t->rank >= 3 && t->shape[0] == 1;
  const size_t rank = t->rank - has_batch, *dims = t->shape + has_batch;
  /* Two axes may as well be time and frequency, so only a picture of their proportions is taken. */
  if (rank == 2 && (uint64_t)dims[0] * p->width == (uint64_t)dims[1] * p->height)
    return (picture_shape){dims[0], dims[1], 1, false};
  const uint32_t open = t->open_axes >> has_batch;
  if (rank == 3 && is_colour_count(dims[0]) && (!is_colour_count(dims[2]) || (open & 5) == 4))
    return (picture_shape){dims[1], dims[2], dims[0], true};
  if (rank == 3 && is_colour_count(dims[2])) return (picture_shape){dims[0], dims[1], dims[2], false};
  return (picture_shape){0};
}

static size_t in_proportion(size_t side, size_t to, size_t from) {
  return (size_t)fmax(1, round((double)side * (double)to / (double)from));
}

void fit_open_axes_to_picture(const char *path, const picture *p, const kern_tensor_info *t, size_t *dims) {
  const size_t batch_axes = t->rank == 4 || (t->rank == 3 && t->shape[0] == 1 &&
                                             (t->open_axes & 4 || !is_colour_count(t->shape[2])));
  const size_t rank = t->rank - batch_axes;
  const uint32_t open = t->open_axes >> batch_axes;
  if (open == 0 || (is_flat(t) && t->open_axes == 1)) return;
  dims += batch_axes;
  const bool has_colours_last = rank == 3 && !(open & 4) && is_colour_count(dims[2]),
             is_planar = rank == 3 && !has_colours_last && !(open & 1) && is_colour_count(dims[0]);
  if (!has_colours_last && !is_planar && (rank != 2 || open != 3))
    fatal("the model leaves so much of its input open that it is not clear how to give it %s; give --shape",
          path);
  size_t *height = &dims[is_planar], *width = height + 1;
  const bool has_open_height = open >> is_planar & 1, has_open_width = open >> is_planar & 2;
  if (has_open_height) *height = has_open_width ? p->height : in_proportion(p->height, *width, p->width);
  if (has_open_width) *width = has_open_height ? p->width : in_proportion(p->width, *height, p->height);
}

static picture_shape shape_for(const char *path, const picture *p, const kern_tensor_info *t) {
  const size_t pixels = p->height * p->width, elements = tensor_elements(t);
  const dims_text wanted = describe_dims(t->shape, t->rank);
  picture_shape shape = shape_by_axes(t, p);
  if (is_flat(t) && (t->open_axes <= 1 || shape.channels == 0))
    shape = (picture_shape){p->height, p->width, elements % pixels ? 0 : elements / pixels, false};
  if (elements == 0 || !is_colour_count(shape.channels))
    fatal("%s is a picture of %zux%zu, but the model takes %s; give it a picture that fits, or a .npy file",
          path, p->height, p->width, wanted.text);
  return shape;
}

/* Release with free(). Grey has the weights of ITU-R BT.601. Only an input of four channels gets the
 * transparency. */
static uint16_t *fitted(const char *path, const picture *p, picture_shape to, bool is_bgr) {
  const size_t pixels = p->height * p->width;
  uint16_t *colours = checked_calloc(pixels, to.channels * sizeof *colours);
  for (size_t i = 0; i < pixels; i++) {
    uint16_t rgba[RGBA];
    memcpy(rgba, p->rgba + i * RGBA, sizeof rgba);
    for (size_t c = 0; c < 3 && to.channels != RGBA && rgba[3] != p->white; c++)
      rgba[c] = colour_on_white(p, i, c);
    if (to.channels == 1)
      colours[i] = (uint16_t)((299 * rgba[0] + 587 * rgba[1] + 114 * rgba[2] + 500) / 1000);
    else
      memcpy(colours + i * to.channels, is_bgr ? (uint16_t[]){rgba[2], rgba[1], rgba[0], rgba[3]} : rgba,
             to.channels * sizeof *colours);
  }
  if (p->height == to.height && p->width == to.width) return colours; /* resizing would blur it */
  uint16_t *resized = checked_calloc(to.height * to.width, to.channels * sizeof *resized);
  const pixel_grid given = {colours, p->height, p->width}, wanted = {resized, to.height, to.width};
  MEDIA(stb, resize_pixels, "resizing it", path)(given, wanted, to.channels);
  free(colours);
  return resized;
}

static value_range normalized(value_range r, double mean, double deviation) {
  return (value_range){(r.black - mean) / deviation, (r.white - mean) / deviation};
}

static double for_channel(const number_list *list, const char *flag, size_t channel, size_t channels) {
  if (list->count > 1 && list->count != channels)
    usage_error("--%s has %zu numbers, but the model takes %zu channel%s", flag, list->count, channels,
                channels > 1 ? "s" : "");
  return list->values[channel % list->count];
}

static bool has_normalization(const kern_tensor_info *t, size_t channels) {
  return (t->normalization_count == 1 || t->normalization_count == channels) &&
         (is_float_type(t->type) || t->scale > 0);
}

static value_range range_of(const settings *s, const kern_tensor_info *t, size_t channel, size_t channels) {
  const value_range given =
      s->range.count ? (value_range){s->range.values[0], s->range.values[1]} : (value_range){0, UINT8_MAX};
  if (s->mean.count)
    return normalized(given, for_channel(&s->mean, "mean", channel, channels),
                      for_channel(&s->deviation, "std", channel, channels));
  if (s->range.count) return given;
  const size_t count = t->normalization_count;
  if (has_normalization(t, channels))
    return normalized(given, t->means[channel % count], t->deviations[channel % count]);
  if (is_float_type(t->type))
    fatal("the model does not say what values a picture's pixels should have; give --range (such as 0,1 or "
          "-1,1 or 0,255), or --mean and --std, as it was trained");
  /* The converter made the type's range that of the pictures that it saw. */
  const double scale = t->scale > 0 ? t->scale : 1,
               black = ((t->type == KERN_TYPE_S8 ? INT8_MIN : 0) - t->zero_point) * scale;
  return (value_range){black, black + UINT8_MAX * scale};
}

static preparation describe_picture(const settings *s, const picture *p, const kern_tensor_info *t,
                                    picture_shape shape, const value_range *ranges) {
  preparation told = {""};
  tell(&told, "%zux%zu", p->height, p->width);
  if (p->white > UINT8_MAX) tell(&told, " of 16 bits");
  if (shape.channels != RGBA && has_transparency(p)) tell(&told, " laid on white");
  if (shape.height != p->height || shape.width != p->width)
    tell(&told, " resized to %zux%zu", shape.height, shape.width);
  tell(&told, ", %s%s%s, values",
       shape.channels == 1 ? "grey"
       : s->is_bgr         ? "BGR"
                           : "RGB",
       shape.channels == RGBA ? "A" : "", shape.is_planar ? " in planes" : "");
  bool are_alike = true;
  for (size_t c = 1; c < shape.channels; c++)
    are_alike &= ranges[c].black == ranges[0].black && ranges[c].white == ranges[0].white;
  for (size_t c = 0; c < (are_alike ? 1 : shape.channels); c++)
    tell(&told, "%s %.4g to %.4g", c ? "," : "", ranges[c].black, ranges[c].white);
  tell(&told, s->mean.count || s->range.count        ? ", as given"
              : has_normalization(t, shape.channels) ? ", as the model's metadata says"
                                                     : ", all that the input holds");
  return told;
}

preparation feed_picture(const settings *s, const char *path, const picture *p, const kern_tensor_info *t,
                         void *data) {
  const picture_shape shape = shape_for(path, p, t);
  const size_t pixels = shape.height * shape.width, channels = shape.channels;
  value_range ranges[4];
  for (size_t c = 0; c < channels; c++) ranges[c] = range_of(s, t, c, channels);
  uint16_t *values = fitted(path, p, shape, s->is_bgr);
  for (size_t i = 0; i < pixels; i++)
    for (size_t c = 0; c < channels; c++)
      store_real(t, data, shape.is_planar ? c * pixels + i : i * channels + c,
                 ranges[c].black + (ranges[c].white - ranges[c].black) *
                                       fmin(values[i * channels + c], p->white) / p->white);
  free(values);
  return describe_picture(s, p, t, shape, ranges);
}
