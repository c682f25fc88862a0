/* The custom operators that LiteRT runs without being told how. */
#include "model/formats/tflite/flexbuffer.h"
#include "model/formats/tflite/reader.h"
#include "model/operators/layers/transposed.h"
#include "model/operators/signal/audio.h"
#include "model/operators/vision/detection.h"

static flat_vector options_of(const operator_reader *op) {
  return flat_list(op->table, OPERATOR_CUSTOM_OPTIONS, 1);
}

/* One that is absent or is past every limit gives a value that will be refused. */
static int64_t whole_option(const operator_reader *op, const char *key, double fallback) {
  const double value = flex_number(options_of(op), key, fallback);
  return value >= 0 && value <= INT32_MAX ? (int64_t)value : 0;
}

static float real_option(const operator_reader *op, const char *key) {
  return (float)flex_number(options_of(op), key, 0);
}

kern_status read_detection(operator_reader *op) {
  const detection_options o = {whole_option(op, "num_classes", 0),
                               whole_option(op, "max_detections", 0),
                               whole_option(op, "use_regular_nms", 0) != 0,
                               whole_option(op, "detections_per_class", 100),
                               whole_option(op, "max_classes_per_detection", 0),
                               real_option(op, "nms_score_threshold"),
                               real_option(op, "nms_iou_threshold"),
                               {real_option(op, "y_scale"), real_option(op, "x_scale"),
                                real_option(op, "h_scale"), real_option(op, "w_scale")}};
  START_FORMULA(f, formula_of_nodes(op));
  tensor *inputs[3];
  for (size_t i = 0; i < COUNT_OF(inputs); i++) inputs[i] = dequantized(f, op->node.inputs[i]);
  return emit_on(op, inputs, COUNT_OF(inputs), &o);
}

kern_status read_spectrogram(operator_reader *op) {
  return emit(op, &(spectrogram_options){whole_option(op, "window_size", 0), whole_option(op, "stride", 0),
                                         whole_option(op, "magnitude_squared", 0) != 0});
}

/* LiteRT drops the fractions of the two limits. */
kern_status read_mfcc(operator_reader *op) {
  return emit(op, &(mfcc_options){whole_option(op, "filterbank_channel_count", 0),
                                  whole_option(op, "dct_coefficient_count", 0),
                                  (double)whole_option(op, "lower_frequency_limit", 0),
                                  (double)whole_option(op, "upper_frequency_limit", 0)});
}

/* MediaPipe's options are a C struct: the padding, and the strides across and down. */
kern_status read_transposed_with_bias(operator_reader *op) {
  enum { SAME = 1, VALID };
  const flat_vector bytes = options_of(op), fields = {bytes.file, bytes.at, bytes.count / 4, 4};
  if (fields.count < 3 || (flat_integer_at(fields, 0) != SAME && flat_integer_at(fields, 0) != VALID))
    return REFUSE("its options do not give its padding and its strides");
  const convolution_options o = {
      .epilogue.clamp = NO_CLAMP,
      .window = {flat_integer_at(fields, 0) == SAME, .dilation = {1, 1},
                 .stride = {flat_integer_at(fields, 2), flat_integer_at(fields, 1)}},
      .has_loose_shape = true};
  const extents *stored = &output_of(&op->node)->shape;
  const int32_t shape[4] = {0, (int32_t)stored->dims[1], (int32_t)stored->dims[2], 0};
  START_FORMULA(f, formula_of_nodes(op));
  tensor *const *given = op->node.inputs,
                *inputs[TRANSPOSED_INPUTS] = {
                    given[0], given[1],
                    given[2], [OUTPUT_SHAPE_INPUT] = constant_of(f, OF_TYPE(KERN_TYPE_I32), SHAPE(4), shape)};
  return emit_on(op, inputs, TRANSPOSED_INPUTS, &o);
}
