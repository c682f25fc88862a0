#include "operators/geometry.h"

#include "base/validate.h"

static uint32_t or_one(uint32_t value) { return value ? value : 1; }

static kern_status check_counts(const geometry_desc *d) {
  TRY(check_enum("", "padding", (int)d->padding, "KERN_PADDING_EXPLICIT, KERN_PADDING_SAME"));
  const uint64_t pad_limit = d->padding == KERN_PADDING_SAME ? 0 : KERN_MAX_PADDING;
  const struct {
    const char *field;
    uint64_t value, low, high;
  } counts[] = {
      {"kernel_height", d->kernel_height, 1, KERN_MAX_KERNEL_SIDE},
      {"kernel_width", d->kernel_width, 1, KERN_MAX_KERNEL_SIDE},
      {"stride_height", d->stride_height, 0, KERN_MAX_STEP},
      {"stride_width", d->stride_width, 0, KERN_MAX_STEP},
      {"dilation_height", d->dilation_height, 0, KERN_MAX_STEP},
      {"dilation_width", d->dilation_width, 0, KERN_MAX_STEP},
      {"kernel_height * dilation_height", (uint64_t)d->kernel_height * d->dilation_height, 0,
       KERN_MAX_PADDING},
      {"kernel_width * dilation_width", (uint64_t)d->kernel_width * d->dilation_width, 0, KERN_MAX_PADDING},
      {pad_limit ? "pad_top" : "with SAME padding, pad_top", d->pad_top, 0, pad_limit},
      {pad_limit ? "pad_left" : "with SAME padding, pad_left", d->pad_left, 0, pad_limit},
      {pad_limit ? "pad_bottom" : "with SAME padding, pad_bottom", d->pad_bottom, 0, pad_limit},
      {pad_limit ? "pad_right" : "with SAME padding, pad_right", d->pad_right, 0, pad_limit},
  };
  for (size_t i = 0; i < COUNT_OF(counts); i++)
    TRY(check_range(counts[i].field, counts[i].value, counts[i].low, counts[i].high));
  return KERN_OK;
}

static uint32_t max_pad(const geometry_axis *axis, bool same) {
  if (same) return (uint32_t)(axis->reach / 2);
  return (uint32_t)(axis->pad_before > axis->pad_after ? axis->pad_before : axis->pad_after);
}

kern_status geometry_describe(geometry_desc d, kern_shape *s, geometry *g) {
  TRY(check_counts(&d));
  s->kernel_height = d.kernel_height;
  s->kernel_width = d.kernel_width;
  s->stride_height = or_one(d.stride_height);
  s->stride_width = or_one(d.stride_width);
  s->dilation_height = or_one(d.dilation_height);
  s->dilation_width = or_one(d.dilation_width);
  *g = (geometry){
      .vertical = {(s->kernel_height - 1) * s->dilation_height + 1, s->stride_height, d.pad_top,
                   d.pad_bottom},
      .horizontal = {(s->kernel_width - 1) * s->dilation_width + 1, s->stride_width, d.pad_left, d.pad_right},
      .same_padding = d.padding == KERN_PADDING_SAME,
      .input_pixel_stride = d.input_pixel_stride,
      .output_pixel_stride = d.output_pixel_stride};
  s->max_pad_height = max_pad(&g->vertical, g->same_padding);
  s->max_pad_width = max_pad(&g->horizontal, g->same_padding);
  TRY(resolve_pixel_stride("input_pixel_stride", &g->input_pixel_stride, s->input_channels));
  return resolve_pixel_stride("output_pixel_stride", &g->output_pixel_stride, s->output_channels);
}

static kern_status measure_axis(const geometry_axis *axis, bool same, const char *field, size_t input,
                                bool is_empty_image, size_t *output, size_t *pad_before) {
  TRY(check_range(field, input, 0, KERN_MAX_IMAGE_SIDE));
  *output = *pad_before = 0;
  if (input == 0) return KERN_OK;
  if (same) {
    *output = divide_up(input, axis->stride);
    const size_t covered = (*output - 1) * axis->stride + axis->reach;
    *pad_before = covered > input ? (covered - input) / 2 : 0;
    return KERN_OK;
  }
  const size_t padded = axis->pad_before + input + axis->pad_after;
  if (padded < axis->reach)
    return is_empty_image ? KERN_OK
                          : REFUSE("%s is %zu, or %zu with padding; the kernel needs at least %zu", field,
                                   input, padded, axis->reach);
  *output = (padded - axis->reach) / axis->stride + 1;
  *pad_before = axis->pad_before;
  return KERN_OK;
}

kern_status geometry_measure(const geometry *g, size_t height, size_t width, rectangle *r) {
  const bool is_empty_image = height == 0 || width == 0;
  TRY(measure_axis(&g->vertical, g->same_padding, "height", height, is_empty_image, &r->output_height,
                   &r->pad_top));
  TRY(measure_axis(&g->horizontal, g->same_padding, "width", width, is_empty_image, &r->output_width,
                   &r->pad_left));
  r->input_height = height;
  r->input_width = width;
  r->input_pixel_stride = g->input_pixel_stride;
  r->output_pixel_stride = g->output_pixel_stride;
  r->input_row_stride = width * g->input_pixel_stride;
  r->output_row_stride = r->output_width * g->output_pixel_stride;
  return KERN_OK;
}

kern_status geometry_output_size(const geometry *g, size_t height, size_t width, size_t *output_height,
                                 size_t *output_width) {
  REQUIRE_POINTER(output_height);
  REQUIRE_POINTER(output_width);
  rectangle image = {0};
  TRY(geometry_measure(g, height, width, &image));
  *output_height = image.output_height;
  *output_width = image.output_width;
  return KERN_OK;
}

static bool tensor_bytes(size_t batch, size_t height, size_t width, size_t stride, size_t channels,
                         size_t element, size_t *bytes) {
  size_t pixels = 0;
  return !__builtin_mul_overflow(batch, height, &pixels) && !__builtin_mul_overflow(pixels, width, &pixels) &&
         span_bytes(pixels, stride, channels, element, bytes);
}

kern_status geometry_check_tensors(const rectangle *r, size_t batch, size_t *output_bytes) {
  const void *input = r->input, *output = r->output;
  REQUIRE_POINTER(input);
  REQUIRE_POINTER(output);
  const size_t element = type_size(r->shape->type);
  size_t input_bytes = 0;
  if (!tensor_bytes(batch, r->input_height, r->input_width, r->input_pixel_stride, r->shape->input_channels,
                    element, &input_bytes) ||
      !tensor_bytes(batch, r->output_height, r->output_width, r->output_pixel_stride,
                    r->shape->output_channels, element, output_bytes))
    return REFUSE("batch is %zu, height is %zu and width is %zu; with the pixel strides, the size overflows "
                  "the address space",
                  batch, r->input_height, r->input_width);
  if (overlaps(input, input_bytes, output, *output_bytes))
    return REFUSE("output overlaps input; they must be apart");
  return KERN_OK;
}

/* Moves the start of an axis on by `pixels` of the padded input. Returns how many real pixels that skips. */
static size_t advance(size_t pixels, size_t *pad_before, size_t *input_size) {
  const size_t in_padding = min_size(pixels, *pad_before),
               skipped = min_size(pixels - in_padding, *input_size);
  *pad_before -= in_padding;
  *input_size -= skipped;
  return *input_size ? skipped : 0;
}

static void move_by(rectangle *r, size_t input_elements, size_t output_elements) {
  const size_t element = type_size(r->shape->type);
  r->input = (const char *)r->input + input_elements * element;
  r->output = (char *)r->output + output_elements * element;
}

rectangle image_after(const rectangle *first, size_t images) {
  rectangle r = *first;
  move_by(&r, images * r.input_height * r.input_row_stride, images * r.output_height * r.output_row_stride);
  return r;
}

rectangle rows_of(const rectangle *whole, size_t first, size_t count) {
  rectangle r = *whole;
  const size_t skipped = advance(first * r.shape->stride_height, &r.pad_top, &r.input_height);
  move_by(&r, skipped * r.input_row_stride, first * r.output_row_stride);
  r.output_height = count;
  return r;
}

rectangle columns_of(const rectangle *whole, size_t first, size_t count) {
  rectangle r = *whole;
  const size_t skipped = advance(first * r.shape->stride_width, &r.pad_left, &r.input_width);
  move_by(&r, skipped * r.input_pixel_stride, first * r.output_pixel_stride);
  r.output_width = count;
  return r;
}

typedef struct {
  const rectangle *first_image;
  bool by_columns; /* whether the lines that are shared out are columns or rows */
  rectangle_task task;
  void *job;
} split_job;

/* Lines are numbered through all the images. */
static void run_lines(void *argument, size_t begin, size_t end) {
  const split_job *split = argument;
  const size_t lines =
      split->by_columns ? split->first_image->output_width : split->first_image->output_height;
  while (begin < end) {
    const size_t index = begin / lines, first = begin % lines, count = min_size(lines - first, end - begin);
    const rectangle image = image_after(split->first_image, index);
    const rectangle part = (split->by_columns ? columns_of : rows_of)(&image, first, count);
    split->task(split->job, &part);
    begin += count;
  }
}

static bool has_too_few_rows(const threads *pool, const rectangle *image, size_t batch) {
  return batch * image->output_height < 3 * pool->count && image->output_width > image->output_height;
}

void geometry_split(threads *pool, uint64_t work, const rectangle *image, size_t batch, rectangle_task task,
                    void *job) {
  enum { TILE_ROWS = 2, TILE_COLUMNS = 28 }; /* a whole number of most kernels' tiles */
  split_job split = {image, false, task, job};
  if (!threads_worthwhile(pool, work)) {
    if (batch == 1)
      task(job, image);
    else
      run_lines(&split, 0, batch * image->output_height);
    return;
  }
  split.by_columns = has_too_few_rows(pool, image, batch);
  if (split.by_columns)
    threads_split(pool, work, batch * image->output_width,
                  (size_t)TILE_COLUMNS * image->shape->dilation_width, run_lines, &split);
  else
    threads_split(pool, work, batch * image->output_height, (size_t)TILE_ROWS * image->shape->dilation_height,
                  run_lines, &split);
}

rectangle geometry_share(const threads *pool, uint64_t work, const rectangle *image, size_t batch) {
  rectangle share = *image;
  if (!threads_worthwhile(pool, work)) return share;
  const size_t parts = divide_up(pool->count, batch);
  if (has_too_few_rows(pool, image, batch))
    share.output_width = divide_up(share.output_width, parts);
  else
    share.output_height = divide_up(share.output_height, parts);
  return share;
}
