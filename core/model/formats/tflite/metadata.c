/* How a model wants its pixels, from the FlatBuffer of its own that "TFLITE_METADATA" names. LiteRT runs a
 * model whose metadata is damaged, so here that only counts as absent. */
#include "model/formats/tflite/reader.h"

#include <math.h>
#include <string.h>

/* Fields of the tables in schema.fbs and metadata_schema.fbs. */
enum { ENTRY_NAME, ENTRY_BUFFER };
enum { METADATA_SUBGRAPHS = 3, DESCRIBED_INPUTS = 2, TENSOR_PROCESS_UNITS = 4 };
enum { UNIT_TYPE, UNIT_OPTIONS, NORMALIZATION_UNIT = 1 };
enum { NORMALIZATION_MEANS, NORMALIZATION_DEVIATIONS };
enum { MOST_CHANNELS = 4, MOST_UNITS = 64 };

static flat_file find_metadata(flat_vector entries, flat_vector buffers) {
  static const char wanted[] = "TFLITE_METADATA";
  for (size_t i = 0; i < entries.count; i++) {
    const flat_table entry = flat_table_at(entries, i);
    const flat_vector name = flat_list(entry, ENTRY_NAME, 1);
    const uint32_t buffer = (uint32_t)flat_integer(entry, ENTRY_BUFFER, 4, 0);
    if (name.count != strlen(wanted) || memcmp(name.file->bytes + name.at, wanted, name.count) != 0 ||
        buffer >= buffers.count)
      continue;
    const flat_vector bytes = buffer_bytes(flat_table_at(buffers, buffer));
    return (flat_file){.bytes = bytes.file->bytes + bytes.at, .size = bytes.count};
  }
  return (flat_file){0};
}

static kern_status read_normalization(flat_table options, arena *memory, kern_tensor_info *input) {
  const flat_vector means = flat_list(options, NORMALIZATION_MEANS, 4),
                    deviations = flat_list(options, NORMALIZATION_DEVIATIONS, 4);
  const size_t count = max_size(means.count, deviations.count);
  if (count > MOST_CHANNELS || (means.count != count && means.count != 1) ||
      (deviations.count != count && deviations.count != 1))
    return KERN_OK;
  float *values = NULL;
  TRY(ARENA_NEW(memory, values, 2 * count));
  for (size_t c = 0; c < count; c++) {
    values[c] = flat_float_at(means, c % means.count);
    values[count + c] = flat_float_at(deviations, c % deviations.count);
    if (!isfinite(values[c]) || !isnormal(values[count + c])) return KERN_OK;
  }
  if (options.file->is_damaged) return KERN_OK;
  input->normalization_count = count;
  input->means = values;
  input->deviations = values + count;
  return KERN_OK;
}

kern_status read_metadata(flat_vector entries, flat_vector buffers, network *net) {
  flat_file model = *entries.file; /* a copy, which takes any mark of damage */
  entries.file = buffers.file = &model;
  flat_file file = find_metadata(entries, buffers);
  const flat_vector subgraphs = flat_list(flat_root(&file), METADATA_SUBGRAPHS, 4);
  if (subgraphs.count == 0) return KERN_OK;
  const flat_vector inputs = flat_list(flat_table_at(subgraphs, 0), DESCRIBED_INPUTS, 4);
  for (size_t i = 0; inputs.count == net->input_count && i < inputs.count; i++) {
    const flat_vector units = flat_list(flat_table_at(inputs, i), TENSOR_PROCESS_UNITS, 4);
    for (size_t k = 0; k < min_size(units.count, MOST_UNITS); k++) {
      const flat_table unit = flat_table_at(units, k);
      if (flat_integer(unit, UNIT_TYPE, 1, 0) == NORMALIZATION_UNIT)
        TRY(read_normalization(flat_child(unit, UNIT_OPTIONS), &net->memory, &net->inputs[i]));
    }
  }
  return KERN_OK;
}
