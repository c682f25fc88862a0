/* The single operators. A descriptor arrives as a dict with its members' names, and those that are absent
 * stay 0. */
#include "native.h"

/* These three do nothing once an exception is set, so that a descriptor needs one test at its end. */
static long long integer_in(PyObject *members, const char *name) {
  PyObject *value = PyErr_Occurred() ? NULL : PyDict_GetItemString(members, name);
  return value ? PyLong_AsLongLong(value) : 0;
}

static double real_in(PyObject *members, const char *name) {
  PyObject *value = PyErr_Occurred() ? NULL : PyDict_GetItemString(members, name);
  return value ? PyFloat_AsDouble(value) : 0;
}

static const void *data_in(PyObject *members, const char *name) {
  PyObject *value = PyErr_Occurred() ? NULL : PyDict_GetItemString(members, name);
  void *data = NULL;
  return value && to_data(value, &data) ? data : NULL;
}

/* Designated initializers, from the dict `members`. */
#define INTEGER(type, name) .name = (type)integer_in(members, #name)
#define REAL(type, name) .name = (type)real_in(members, #name)
#define DATA(name) .name = data_in(members, #name)

static kern_requantize_desc requantization_of(PyObject *members) {
  return (kern_requantize_desc){.struct_size = sizeof(kern_requantize_desc),
                                INTEGER(kern_requantize_scheme, scheme),
                                INTEGER(kern_type, type),
                                REAL(double, scale),
                                DATA(scales),
                                INTEGER(size_t, channels),
                                INTEGER(int32_t, zero_point),
                                INTEGER(bool, clamp),
                                INTEGER(int32_t, min),
                                INTEGER(int32_t, max)};
}

#define MEMBERS_OF_BOTH_CONVOLUTIONS                                                                         \
  INTEGER(kern_type, type), INTEGER(uint32_t, kernel_height), INTEGER(uint32_t, kernel_width),               \
      INTEGER(uint32_t, stride_height), INTEGER(uint32_t, stride_width), INTEGER(uint32_t, dilation_height), \
      INTEGER(uint32_t, dilation_width), INTEGER(uint32_t, pad_top), INTEGER(uint32_t, pad_left),            \
      INTEGER(uint32_t, pad_bottom), INTEGER(uint32_t, pad_right), INTEGER(kern_padding, padding),           \
      INTEGER(kern_weight_layout, weight_layout), DATA(weights), DATA(bias), INTEGER(bool, clamp),           \
      REAL(float, min), REAL(float, max), INTEGER(int32_t, input_zero_point),                                \
      INTEGER(int32_t, weight_zero_point)

/* What the descriptor of a convolution points to. */
typedef struct {
  const kern_requantize_desc *requantize;
  const kern_activation_desc *activation;
} ending;

static PyObject *create_dense(kern_context *ctx, PyObject *members, ending end) {
  const kern_conv_desc desc = {.struct_size = sizeof desc,
                               INTEGER(size_t, input_channels),
                               INTEGER(size_t, output_channels),
                               MEMBERS_OF_BOTH_CONVOLUTIONS,
                               .requantize = end.requantize,
                               .activation = end.activation};
  if (PyErr_Occurred()) return NULL;
  kern_conv *op = NULL;
  kern_status status = KERN_OK;
  WITHOUT_GIL(status, kern_conv_create(ctx, &desc, &op));
  return handle_or_raise(status, CONV, op);
}

static PyObject *create_depthwise(kern_context *ctx, PyObject *members, ending end) {
  const kern_dwconv_desc desc = {.struct_size = sizeof desc,
                                 INTEGER(size_t, channels),
                                 INTEGER(uint32_t, multiplier),
                                 MEMBERS_OF_BOTH_CONVOLUTIONS,
                                 .requantize = end.requantize,
                                 .activation = end.activation};
  if (PyErr_Occurred()) return NULL;
  kern_dwconv *op = NULL;
  kern_status status = KERN_OK;
  WITHOUT_GIL(status, kern_dwconv_create(ctx, &desc, &op));
  return handle_or_raise(status, DWCONV, op);
}

static PyObject *create_layer(PyObject *module, PyObject *arguments) {
  (void)module;
  void *ctx = NULL;
  PyObject *members = NULL;
  if (!PyArg_ParseTuple(arguments, "O&O!", to_pointer, &ctx, &PyDict_Type, &members)) return NULL;
  PyObject *scaling = PyDict_GetItemString(members, "requantize");
  const kern_requantize_desc requantize = scaling ? requantization_of(scaling) : (kern_requantize_desc){0};
  const kern_activation_desc activation = {.struct_size = sizeof activation,
                                           .kind = (kern_activation)integer_in(members, "activation")};
  const ending end = {scaling ? &requantize : NULL, activation.kind ? &activation : NULL};
  return (integer_in(members, "multiplier") ? create_depthwise : create_dense)(ctx, members, end);
}

static PyObject *output_size(PyObject *module, PyObject *arguments) {
  (void)module;
  handle *layer = NULL;
  size_t height = 0, width = 0;
  if (!PyArg_ParseTuple(arguments, "O!nn", handle_type, &layer, &height, &width)) return NULL;
  const kern_status status = layer->kind == CONV
                                 ? kern_conv_output_size(layer->pointer, height, width, &height, &width)
                                 : kern_dwconv_output_size(layer->pointer, height, width, &height, &width);
  return status ? raise_status(status) : Py_BuildValue("nn", height, width);
}

static PyObject *run_layer(PyObject *module, PyObject *arguments) {
  (void)module;
  handle *layer = NULL;
  size_t batch = 0, height = 0, width = 0;
  void *x = NULL, *residual = NULL, *y = NULL;
  if (!PyArg_ParseTuple(arguments, "O!(nnn)O&O&O&", handle_type, &layer, &batch, &height, &width, to_data, &x,
                        to_data, &residual, to_data, &y))
    return NULL;
  kern_status status = KERN_OK;
  WITHOUT_GIL(status, layer->kind == CONV
                          ? kern_conv_run(layer->pointer, batch, height, width, x, residual, y)
                          : kern_dwconv_run(layer->pointer, batch, height, width, x, y));
  return none_or_raise(status);
}

static PyObject *create_stream(PyObject *module, PyObject *layer) {
  (void)module;
  void *op = NULL;
  if (!to_pointer(layer, &op)) return NULL;
  kern_dwconv_stream *stream = NULL;
  const kern_status status = kern_dwconv_stream_create(op, &stream);
  return handle_or_raise(status, STREAM, stream);
}

static PyObject *push(PyObject *module, PyObject *arguments) {
  (void)module;
  handle *stream = NULL;
  void *x = NULL, *y = NULL;
  size_t steps = 0, completed = 0;
  if (!PyArg_ParseTuple(arguments, "O!nO&O&", handle_type, &stream, &steps, to_data, &x, to_data, &y))
    return NULL;
  kern_status status = KERN_OK;
  wait_for_turn(stream->turn);
  WITHOUT_GIL(status, kern_dwconv_stream_push(stream->pointer, steps, x, y, &completed));
  end_turn(stream->turn);
  return status ? raise_status(status) : PyLong_FromSize_t(completed);
}

static PyObject *reset_stream(PyObject *module, PyObject *arguments) {
  (void)module;
  handle *stream = NULL;
  if (!PyArg_ParseTuple(arguments, "O!", handle_type, &stream)) return NULL;
  wait_for_turn(stream->turn);
  kern_dwconv_stream_reset(stream->pointer);
  end_turn(stream->turn);
  Py_RETURN_NONE;
}

static PyObject *rmax(PyObject *module, PyObject *arguments) {
  (void)module;
  size_t rows = 0, length = 0;
  void *x = NULL, *y = NULL;
  if (!PyArg_ParseTuple(arguments, "nnO&O&", &rows, &length, to_data, &x, to_data, &y)) return NULL;
  kern_status status = KERN_OK;
  WITHOUT_GIL(status, kern_rmax_rows_f32(NULL, rows, length, x, 0, y));
  return none_or_raise(status);
}

static PyObject *window(PyObject *module, PyObject *arguments) {
  (void)module;
  size_t rows = 0, length = 0, hop = 0;
  unsigned shift = 0;
  void *x = NULL, *weights = NULL, *y = NULL;
  if (!PyArg_ParseTuple(arguments, "nnO&nO&IO&", &rows, &length, to_data, &x, &hop, to_data, &weights, &shift,
                        to_data, &y))
    return NULL;
  kern_status status = KERN_OK;
  WITHOUT_GIL(status, kern_window_s16(NULL, rows, length, x, hop, weights, shift, y));
  return none_or_raise(status);
}

static PyObject *requantize(PyObject *module, PyObject *arguments) {
  (void)module;
  PyObject *members = NULL;
  size_t count = 0;
  void *x = NULL, *y = NULL;
  if (!PyArg_ParseTuple(arguments, "O!nO&O&", &PyDict_Type, &members, &count, to_data, &x, to_data, &y))
    return NULL;
  const kern_requantize_desc desc = requantization_of(members);
  if (PyErr_Occurred()) return NULL;
  kern_requantizer *op = NULL;
  kern_status status = kern_requantizer_create(NULL, &desc, &op);
  if (!status) WITHOUT_GIL(status, kern_requantize(op, count, x, y));
  kern_requantizer_destroy(op);
  return none_or_raise(status);
}

PyMethodDef operator_functions[] = {{"create_layer", create_layer, METH_VARARGS, NULL},
                                    {"output_size", output_size, METH_VARARGS, NULL},
                                    {"run_layer", run_layer, METH_VARARGS, NULL},
                                    {"create_stream", create_stream, METH_O, NULL},
                                    {"push", push, METH_VARARGS, NULL},
                                    {"reset_stream", reset_stream, METH_VARARGS, NULL},
                                    {"rmax", rmax, METH_VARARGS, NULL},
                                    {"window", window, METH_VARARGS, NULL},
                                    {"requantize", requantize, METH_VARARGS, NULL},
                                    {0}};
