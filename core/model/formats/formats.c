/* Tells the formats apart by their contents, and names the files that people mistake for a model. */
#include "model/formats/formats.h"

#include "model/formats/onnx/onnx.h"
#include "model/formats/tflite/tflite.h"

#include <string.h>

static bool has_text_at(const uint8_t *bytes, size_t size, size_t at, const char *text) {
  return size >= at + strlen(text) && memcmp(bytes + at, text, strlen(text)) == 0;
}

/* ONNX has no magic number. It starts with field 1 of a protocol buffer, a small version, and then a later
 * field. */
static bool looks_like_onnx(const uint8_t *bytes, size_t size) {
  return size > 3 && bytes[0] == 0x08 && bytes[1] >= 1 && bytes[1] < 64 && bytes[2] >= 0x12;
}

static kern_status refuse_foreign_file(const uint8_t *bytes, size_t size) {
  static const struct {
    size_t at;
    const char *text, *likeness;
  } others[] = {
      {0, "version https://git-lfs", "a Git LFS pointer; fetch the model with `git lfs pull`"},
      {0, "PK\x03\x04", "a zip archive, as .keras and PyTorch files are; unpack or convert it"},
      {2, "PK\x03\x04", "a zip archive, as MediaPipe's .task files are; unpack it"},
      {0, "\x1F\x8B", "a gzip archive; unpack it"},
      {0, "\x89HDF", "a Keras .h5 file; convert it"},
      {4, "ORTM", "ONNX Runtime's own format; use the .onnx file that it was made from"},
      {0, "<", "a web page; download the file itself"},
  };
  if (size == 0) return REFUSE("the model is empty");
  for (size_t i = 0; i < COUNT_OF(others); i++)
    if (has_text_at(bytes, size, others[i].at, others[i].text))
      return REFUSE("this is no .tflite or ONNX model. It looks like %s", others[i].likeness);
  return REFUSE(
      "this is no .tflite or ONNX model: it has neither \"TFL3\" at byte 4 nor an IR version at byte 0");
}

kern_status read_network(model_file file, const kern_model_options *options, network *net) {
  if (__BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__)
    return FAIL(KERN_ERROR_UNSUPPORTED, "models need a little-endian CPU");
  if (has_text_at(file.bytes, file.size, 4, "TFL3")) return tflite_read(file.bytes, file.size, options, net);
  return looks_like_onnx(file.bytes, file.size) ? onnx_read(file, options, net)
                                                : refuse_foreign_file(file.bytes, file.size);
}
