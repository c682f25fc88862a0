/* What a model's inputs and outputs mean, from the FlatBuffer of its own that "TFLITE_METADATA" names. LiteRT
 * runs a model whose metadata is damaged, so here that only counts as absent. */
#include "model/formats/tflite/reader.h"
#include "model/operators/vision/detection.h"

#include <math.h>
#include <string.h>

/* Fields of the tables in schema.fbs and metadata_schema.fbs. */
enum { ENTRY_NAME, ENTRY_BUFFER };
enum { METADATA_SUBGRAPHS = 3, DESCRIBED_INPUTS = 2, DESCRIBED_OUTPUTS };
enum { DESCRIBED_NAME, DESCRIBED_CONTENT = 3, DESCRIBED_UNITS, DESCRIBED_FILES = 6 };
enum { CONTENT_TYPE, CONTENT_PROPERTIES, IMAGE_CONTENT = 2, BOX_CONTENT, AUDIO_CONTENT };
enum { BOX_ORDER, BOX_TYPE, BOX_COORDINATES };
enum { AUDIO_RATE, AUDIO_CHANNELS };
enum { FILE_NAME, FILE_TYPE = 2, AXIS_LABELS = 2, VALUE_LABELS };
enum { UNIT_TYPE, UNIT_OPTIONS, NORMALIZATION_UNIT = 1 };
enum { NORMALIZATION_MEANS, NORMALIZATION_DEVIATIONS };
enum { MOST_CHANNELS = 4, MOST_ENTRIES = 64, LONGEST_FILE_NAME = 1024 };

static bool spells(flat_vector text, const char *word) {
  return text.count == strlen(word) && memcmp(text.file->bytes + text.at, word, text.count) == 0;
}

static flat_file find_metadata(flat_vector entries, flat_vector buffers) {
  for (size_t i = 0; i < entries.count; i++) {
    const flat_table entry = flat_table_at(entries, i);
    const uint32_t buffer = (uint32_t)flat_integer(entry, ENTRY_BUFFER, 4, 0);
    if (!spells(flat_list(entry, ENTRY_NAME, 1), "TFLITE_METADATA") || buffer >= buffers.count) continue;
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

static void read_boxes(flat_table properties, kern_meaning *m) {
  const flat_vector order = flat_list(properties, BOX_ORDER, 4);
  const int64_t type = flat_integer(properties, BOX_TYPE, 1, 0);
  kern_meaning boxes = {KERN_CONTENT_BOXES,
                        .box_in_pixels = flat_integer(properties, BOX_COORDINATES, 1, 0) == 1};
  unsigned seen = 0;
  for (size_t i = 0; i < 4; i++) {
    const uint64_t place = order.count == 4 ? (uint64_t)flat_integer_at(order, i) : i;
    boxes.box_order[i] = (uint8_t)place;
    seen |= place < 4 ? 1u << place : 0;
  }
  if (type < 1 || type > 1 + KERN_BOX_CENTRE || seen != 15 || (order.count != 0 && order.count != 4)) return;
  boxes.box_form = (kern_box_form)(type - 1);
  *m = boxes;
}

static void read_content(flat_table content, kern_meaning *m) {
  const int64_t type = flat_integer(content, CONTENT_TYPE, 1, 0);
  const flat_table properties = flat_child(content, CONTENT_PROPERTIES);
  if (type == IMAGE_CONTENT) m->content = KERN_CONTENT_PICTURE;
  if (type == BOX_CONTENT) read_boxes(properties, m);
  if (type == AUDIO_CONTENT)
    *m = (kern_meaning){KERN_CONTENT_SOUND, (uint32_t)flat_integer(properties, AUDIO_RATE, 4, 0),
                        .sound_channels = (uint32_t)flat_integer(properties, AUDIO_CHANNELS, 4, 0)};
}

/* The first is in the default language. */
static kern_status read_label_file(flat_vector files, arena *memory, kern_meaning *m) {
  for (size_t i = 0; i < min_size(files.count, MOST_ENTRIES); i++) {
    const flat_table file = flat_table_at(files, i);
    const int64_t type = flat_integer(file, FILE_TYPE, 1, 0);
    const flat_vector name = flat_list(file, FILE_NAME, 1);
    if ((type != AXIS_LABELS && type != VALUE_LABELS) || name.count == 0 || name.count > LONGEST_FILE_NAME)
      continue;
    char *copy = NULL;
    TRY(ARENA_NEW(memory, copy, name.count + 1));
    m->label_file = memcpy(copy, name.file->bytes + name.at, name.count);
    break;
  }
  return KERN_OK;
}

/* The schema cannot mark a detector's other outputs, so its writers give them these names. */
static kern_content content_beside_boxes(flat_vector name) {
  return spells(name, "category") || spells(name, "classes") ? KERN_CONTENT_BOX_CLASSES
         : spells(name, "score") || spells(name, "scores")   ? KERN_CONTENT_BOX_SCORES
         : spells(name, "number of detections")              ? KERN_CONTENT_BOX_COUNT
                                                             : KERN_CONTENT_UNKNOWN;
}

/* The detection operator knows its outputs better than metadata, which often lists them in another order. */
static kern_status read_description(flat_table described, bool has_boxes, arena *memory,
                                    kern_tensor_info *t) {
  kern_meaning m = t->meaning;
  if (m.content == KERN_CONTENT_UNKNOWN) read_content(flat_child(described, DESCRIBED_CONTENT), &m);
  if (m.content == KERN_CONTENT_UNKNOWN && has_boxes)
    m.content = content_beside_boxes(flat_list(described, DESCRIBED_NAME, 1));
  TRY(read_label_file(flat_list(described, DESCRIBED_FILES, 4), memory, &m));
  if (!described.file->is_damaged) t->meaning = m;
  const flat_vector units = flat_list(described, DESCRIBED_UNITS, 4);
  for (size_t i = 0; i < min_size(units.count, MOST_ENTRIES); i++) {
    const flat_table unit = flat_table_at(units, i);
    if (flat_integer(unit, UNIT_TYPE, 1, 0) == NORMALIZATION_UNIT)
      TRY(read_normalization(flat_child(unit, UNIT_OPTIONS), memory, t));
  }
  return KERN_OK;
}

/* The descriptions go with the graph's `stored` inputs or outputs. The caller may have asked for other
 * outputs. */
static kern_status read_descriptions(flat_vector described, flat_vector stored, arena *memory,
                                     kern_tensor_info *infos, size_t count) {
  if (described.count != stored.count || stored.count > KERN_MAX_MODEL_EDGES) return KERN_OK;
  bool has_boxes = false;
  for (size_t i = 0; i < described.count; i++)
    has_boxes |= flat_integer(flat_child(flat_table_at(described, i), DESCRIBED_CONTENT), CONTENT_TYPE, 1,
                              0) == BOX_CONTENT;
  for (kern_tensor_info *t = infos; t < infos + count; t++) {
    size_t place = 0;
    while (place < stored.count && (size_t)flat_integer_at(stored, place) != t->index) place++;
    if (place < stored.count) TRY(read_description(flat_table_at(described, place), has_boxes, memory, t));
  }
  return KERN_OK;
}

kern_status read_metadata(flat_vector entries, flat_vector buffers, flat_table graph_table, network *net) {
  flat_file model = *entries.file; /* a copy, which takes any mark of damage */
  entries.file = buffers.file = graph_table.file = &model;
  flat_file file = find_metadata(entries, buffers);
  const flat_vector subgraphs = flat_list(flat_root(&file), METADATA_SUBGRAPHS, 4);
  if (subgraphs.count == 0) return KERN_OK;
  const flat_table described = flat_table_at(subgraphs, 0);
  TRY(read_descriptions(flat_list(described, DESCRIBED_INPUTS, 4), flat_list(graph_table, SUBGRAPH_INPUTS, 4),
                        &net->memory, net->inputs, net->input_count));
  return read_descriptions(flat_list(described, DESCRIBED_OUTPUTS, 4),
                           flat_list(graph_table, SUBGRAPH_OUTPUTS, 4), &net->memory, net->outputs,
                           net->output_count);
}

kern_meaning meaning_by_operator(const tensor *t) {
  const node *n = t->producer;
  for (size_t i = 0; n && n->kind == &detection_kind && i < n->output_count; i++)
    if (n->outputs[i] == t)
      return (kern_meaning){(kern_content)(KERN_CONTENT_BOXES + i), .box_order = {1, 0, 3, 2}};
  return (kern_meaning){0};
}
