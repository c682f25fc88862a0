#include "dwconv.h"
#include "validate.h"

static kern_status measure_axis(const dwconv_axis *axis, bool same, const char *field, size_t input,
                                size_t *output, size_t *pad_before) {
  TRY(check_range(field, input, 1, KERN_MAX_IMAGE_SIDE));
  if (same) {
    *output = divide_up(input, axis->stride);
    const size_t covered = (*output - 1) * axis->stride + axis->reach;
    *pad_before = covered > input ? (covered - input) / 2 : 0;
    return KERN_OK;
  }
  const size_t padded = axis->pad_before + input + axis->pad_after;
  if (padded < axis->reach)
    return REFUSE("%s is %zu, or %zu with padding; the kernel needs at least %zu", field, input, padded,
                  axis->reach);
  *output = (padded - axis->reach) / axis->stride + 1;
  *pad_before = axis->pad_before;
  return KERN_OK;
}

static kern_status measure_image(const dwconv_geometry *g, size_t height, size_t width,
                                 kern_dwconv_args *image) {
  image->input_height = height;
  image->input_width = width;
  TRY(measure_axis(&g->vertical, g->same_padding, "height", height, &image->output_height, &image->pad_top));
  return measure_axis(&g->horizontal, g->same_padding, "width", width, &image->output_width,
                      &image->pad_left);
}

kern_status kern_dwconv_output_size(const kern_dwconv *op, size_t height, size_t width, size_t *output_height,
                                    size_t *output_width) {
  REQUIRE_POINTER(op);
  REQUIRE_POINTER(output_height);
  REQUIRE_POINTER(output_width);
  kern_dwconv_args image = {0};
  TRY(measure_image(&op->geometry, height, width, &image));
  *output_height = image.output_height;
  *output_width = image.output_width;
  return KERN_OK;
}

enum { TILE_ROWS = 2, TILE_COLUMNS = 28 }; /* a whole number of most kernels' tiles */

typedef struct {
  const kern_dwconv *op;
  kern_dwconv_args first_image;
  bool by_columns; /* whether the lines that are shared out are columns or rows */
} dwconv_job;

/* Moves the start of an axis on by `pixels` of the padded input. Returns how many real pixels that skips. */
static size_t advance(size_t pixels, size_t *pad_before, size_t *input_size) {
  const size_t in_padding = min_size(pixels, *pad_before),
               skipped = min_size(pixels - in_padding, *input_size);
  *pad_before -= in_padding;
  *input_size -= skipped;
  return *input_size ? skipped : 0;
}

static void run_lines(void *argument, size_t begin, size_t end) {
  const dwconv_job *job = argument;
  const kern_dwconv_args *whole = &job->first_image;
  const size_t lines = job->by_columns ? whole->output_width : whole->output_height;
  const size_t element = type_size(whole->shape->type);
  while (begin < end) {
    const size_t image = begin / lines, first = begin % lines, count = min_size(lines - first, end - begin);
    kern_dwconv_args part = *whole;
    size_t input_offset = image * part.input_height * part.input_row_stride;
    size_t output_offset = image * part.output_height * part.output_row_stride;
    if (job->by_columns) {
      input_offset += advance(first * part.shape->stride_width, &part.pad_left, &part.input_width) *
                      part.input_pixel_stride;
      output_offset += first * part.output_pixel_stride;
      part.output_width = count;
    } else {
      input_offset += advance(first * part.shape->stride_height, &part.pad_top, &part.input_height) *
                      part.input_row_stride;
      output_offset += first * part.output_row_stride;
      part.output_height = count;
    }
    part.input = (const char *)part.input + input_offset * element;
    part.output = (char *)part.output + output_offset * element;
    job->op->bound.kernel->code.dwconv(&part);
    begin += count;
  }
}

static bool tensor_bytes(size_t batch, size_t height, size_t width, size_t stride, size_t channels,
                         size_t element, size_t *bytes) {
  size_t pixels = 0;
  return !__builtin_mul_overflow(batch, height, &pixels) && !__builtin_mul_overflow(pixels, width, &pixels) &&
         span_bytes(pixels, stride, channels, element, bytes);
}

kern_status kern_dwconv_run(const kern_dwconv *op, size_t batch, size_t height, size_t width,
                            const void *input, void *output) {
  REQUIRE_POINTER(op);
  if (batch == 0) return KERN_OK;
  REQUIRE_POINTER(input);
  REQUIRE_POINTER(output);
  const kern_shape *shape = &op->bound.shape;
  const dwconv_geometry *g = &op->geometry;
  dwconv_job job = {.op = op,
                    .first_image = {.shape = shape,
                                    .constants = op->bound.constants,
                                    .input = input,
                                    .output = output,
                                    .input_pixel_stride = g->input_pixel_stride,
                                    .output_pixel_stride = g->output_pixel_stride}};
  kern_dwconv_args *image = &job.first_image;
  TRY(measure_image(g, height, width, image));

  const size_t element = type_size(shape->type);
  size_t input_bytes = 0, output_bytes = 0;
  if (!tensor_bytes(batch, height, width, g->input_pixel_stride, shape->input_channels, element,
                    &input_bytes) ||
      !tensor_bytes(batch, image->output_height, image->output_width, g->output_pixel_stride,
                    shape->output_channels, element, &output_bytes))
    return REFUSE("batch is %zu, height is %zu and width is %zu; with the pixel strides, the size overflows "
                  "the address space",
                  batch, height, width);
  if (overlaps(input, input_bytes, output, output_bytes))
    return REFUSE("output overlaps input; they must be apart");
  image->input_row_stride = width * g->input_pixel_stride;
  image->output_row_stride = image->output_width * g->output_pixel_stride;

  threads *pool = &op->bound.ctx->threads;
  const size_t rows = batch * image->output_height;
  const uint64_t work = work_of(rows * image->output_width * shape->output_channels,
                                (uint64_t)shape->kernel_height * shape->kernel_width + 2 * element);
  if (!threads_worthwhile(pool, work)) {
    run_lines(&job, 0, rows);
    return KERN_OK;
  }
  job.by_columns = rows < 3 * pool->count && image->output_width > image->output_height;
  if (job.by_columns)
    threads_split(pool, work, batch * image->output_width, (size_t)TILE_COLUMNS * shape->dilation_width,
                  run_lines, &job);
  else
    threads_split(pool, work, rows, (size_t)TILE_ROWS * shape->dilation_height, run_lines, &job);
  return KERN_OK;
}
