/* An ONNX operator as a node. It stays one until its inputs have shapes, and then expands into kern's own. */
#pragma once

#include "model/operators/elementwise/activation.h"

/* The numbers of AttributeProto. */
enum {
  OF_FLOAT = 1,
  OF_INTEGER,
  OF_STRING,
  OF_TENSOR,
  OF_GRAPH,
  OF_FLOATS,
  OF_INTEGERS,
  OF_STRINGS,
  OF_TYPE = 13
};

typedef struct {
  const char *name;
  size_t count; /* of its values; 1 unless it is a list */
  const int64_t *integers;
  const float *floats;
  const char **texts;
  size_t choice; /* among the values that its row lists */
} attribute;

/* Returns the first result, and puts any others among the node's outputs. */
typedef tensor *expansion(formula *f, node *n);

typedef enum {
  WIDENS = 1, /* it calculates in I32 with inputs of 8 or 16 bits that have no scale */
  DRAWS = 2,  /* it gets the number of this draw of random numbers as its first input */
  /* It stands for other operators. Its `expand` adds those as soon as the graph is read, without shapes. */
  IS_SPELLED_OUT = 4,
  /* Its first input, or its output, is a sequence. Its table of items then comes second among those. */
  TAKES_SEQUENCE = 8,
  GIVES_SEQUENCE = 16
} operator_trait;

typedef struct operator_row {
  const char *name;
  uint32_t least_inputs, most_inputs;
  /* A letter for the type of each output: a digit for that input's, or F32 if it is left out; 'f', 'i', 'l',
   * 'u' or 'b' for F32, I32, I64, U8 or BOOL; 'a' for that which an attribute names, or else the first
   * input's or F32; 'd' for that, or else F32; 'z' for that of the last input's zero point. A '*' repeats the
   * one before. */
  const char *outputs;
  /* Each that it may have. "name:k" has any value of a kind: i, f, s or t for an integer, a float, a string
   * or a tensor, and I, F or S for a list. With ">2" after it, that becomes input 2, as it is in later
   * opsets. "name=a|b" lists the values that kern has, with the default first. */
  const char *attributes;
  expansion *expand; /* NULL if the reader always replaces it */
  node_kind kind;
  kern_function function; /* for `expand` */
  uint32_t traits;
  const char *lacking_inputs; /* NULL, or the names of those after `most_inputs`, with spaces between them */
} operator_row;

typedef struct {
  const operator_row *row;
  int64_t opset;
  const attribute *attributes;
  size_t attribute_count;
  uint64_t seed;  /* 0, or for random numbers if no attribute gives one */
  size_t variant; /* what `prepare` tells a node that it makes */
} onnx_options;

void expand_operator(formula *f, node *n);
enum { MANY = KERN_MAX_MODEL_TENSORS };
#define NUMBERS (ANY_TYPE & ~BOOL_TYPE)
#define INPUT(index) (1u << (index))
/* The `kind` of a row, from the types of its first input and the inputs whose values it needs. Further
 * members may follow. The second is for an expansion that reads open sizes as plain numbers. */
#define TAKES(type_bits, parameter_bits, ...)                                                                \
  KIND_WITH(TAKES_OPEN_SIZES, type_bits, parameter_bits, __VA_ARGS__)
#define TAKES_PINNED(type_bits, parameter_bits) KIND_WITH(0, type_bits, parameter_bits, )
#define KIND_WITH(flag_bits, type_bits, parameter_bits, ...)                                                 \
  .kind = {sizeof(onnx_options),      (type_bits), (parameter_bits), (flag_bits),                            \
           .expand = expand_operator, __VA_ARGS__}

/* Each is in the file of its name in operators/, and ends with a row without a name. */
extern const operator_row elementwise_rows[], shape_rows[], indexing_rows[], reduction_rows[],
    normalization_rows[], convolution_rows[], pool_rows[], product_rows[], resize_rows[], grid_rows[],
    recurrent_rows[], signal_rows[], quantization_rows[], selection_rows[], random_rows[], attention_rows[],
    transposed_rows[], einsum_rows[], sequence_rows[], qlinear_rows[];
/* Likewise, for the domain com.microsoft. */
extern const operator_row blocks_rows[], fused_attention_rows[], fused_layer_rows[], fused_activation_rows[],
    microsoft_qlinear_rows[], microsoft_recurrent_rows[];
/* NULL if there is none. The first looks in ONNX's own domain. */
const operator_row *find_row(const char *name);
const operator_row *find_microsoft_row(const char *name);

static inline const onnx_options *options_of(const node *n) { return n->options; }
bool is_named(const node *n, const char *name);

/* ---- Attributes ---- */

/* NULL if it has none such. */
const attribute *find_attribute(const node *n, const char *name);
int64_t integer_attribute(const node *n, const char *name, int64_t fallback);
float float_attribute(const node *n, const char *name, float fallback);
size_t choice_of(const node *n, const char *name);

/* The one of that name, in any case of letters, with its default alpha and beta. */
activation_choice activation_named(formula *f, const char *name);

/* ---- For `prepare` ---- */

/* A node of that row, with the attributes of `n`. */
tensor *apply_row(formula *f, const operator_row *row, const node *n, size_t variant, const tensor *like,
                  tensor *const *inputs, size_t count);
/* A node of the operator of that name in ONNX's own domain, without attributes. */
tensor *apply_named(formula *f, const char *name, const tensor *like, tensor *const *inputs, size_t count);
#define APPLY_NAMED(f, name, like, ...)                                                                      \
  apply_named(f, name, like, (tensor *[]){__VA_ARGS__}, sizeof((tensor *[]){__VA_ARGS__}) / sizeof(tensor *))
/* A node of that row, whose one attribute is that axis. */
tensor *apply_along(formula *f, const operator_row *row, int64_t axis, size_t variant, const tensor *like,
                    tensor *const *inputs, size_t count);
/* Makes `n` the node that computes that tensor. */
void become(formula *f, node *n, const tensor *result);
void give_inputs(formula *f, node *n, tensor *const *inputs, size_t count);

/* ---- For `expand` ---- */

size_t axis_among(formula *f, int64_t given, size_t rank);
/* The value of a parameter that is one integer, or one float. */
sym_int one_sym_int(formula *f, const tensor *t, const char *what);
static inline int64_t one_integer(formula *f, const tensor *t, const char *what) {
  return pinned(one_sym_int(f, t, what));
}
float one_float(formula *f, const tensor *t, const char *what);
/* The axes that a parameter lists, each once; or without it, all in order. Returns their count. */
size_t listed_axes(formula *f, const tensor *t, size_t rank, size_t axes[KERN_MAX_RANK]);
uint32_t bits_of_axes(formula *f, const tensor *t, size_t rank);

tensor *number_like(formula *f, const tensor *x, double value);

/* The function of x and a number of its type. */
tensor *with_number(formula *f, kern_function function, tensor *x, double value);
/* Floats as integers, which stop at the ends of their type. */
tensor *saturated(formula *f, kern_type type, tensor *x);
/* Bytes with the scale of `like`. Any other tensor stays as it is. */
tensor *rescaled_like(formula *f, tensor *x, const tensor *like);
/* The same indices as I64. One that is negative, or not below the count, fails the run. */
tensor *checked_indices(formula *f, tensor *indices, sym_int count);
/* The other axes keep their order. */
tensor *with_axis_moved(formula *f, tensor *x, size_t from, size_t to);
tensor *reversed(formula *f, tensor *x, size_t axis);
/* Over the axes whose bits are set, which stay with size 1. */
#define MEAN_FUNCTION ((kern_function)0)
tensor *reduced(formula *f, kern_function function, tensor *x, uint32_t axes);
static inline uint32_t axes_from(size_t first, size_t rank) { return (1u << rank) - (1u << first); }

/* operators/elementwise.c: these serve com.microsoft's too. */
expansion expand_gelu, expand_swish;
/* operators/normalization.c: over the axes whose bits are set. An RMS normalization has no mean. */
typedef struct {
  tensor *y, *mean, *inverse_deviation;
} standardization;
standardization standardized(formula *f, tensor *x, uint32_t axes, float epsilon, bool is_rms);
/* operators/product.c: as NumPy's matmul. */
tensor *general_product(formula *f, const node *n, tensor *a, tensor *b);
/* operators/fused_layer.c, for `prepare`: MatMulIntegerToFloat, from its inputs. The last three may be NULL.
 */
typedef struct {
  tensor *a, *b, *a_scale, *b_scale, *a_zero_point, *b_zero_point, *bias;
} scaled_product;
tensor *spell_out_scaled_product(formula *f, scaled_product p);
/* operators/product.c: the I32 product of two stacks of matrices of bytes. A zero point may be NULL, or one
 * value, or one for each row of the first or column of the second. */
tensor *product_of_bytes(formula *f, tensor *a, tensor *a_zero, tensor *b, tensor *b_zero);
/* operators/quantization.c: DynamicQuantizeLinear, but to S8. */
typedef struct {
  tensor *bytes, *scale, *zero_point;
} dynamic_bytes;
dynamic_bytes dynamically_quantized(formula *f, tensor *x);
/* There too: the two operators, with a variant that may not have a scale for each index. */
enum { HAS_ONE_SCALE = 1 };
expansion expand_dequantize;
void prepare_multiply(formula *f, node *n);

/* operators/sequence.c: a sequence without items. */
tensor *empty_sequence(formula *f, const tensor *like);
/* Whether the tensor is a sequence that is the other with one more item at its end. If so, it becomes a
 * sequence of that item alone. Nothing may read it yet. */
bool keep_only_appended(formula *f, const tensor *after, const tensor *before);
