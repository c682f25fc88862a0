/* The file as a whole: which subgraph is the main one, and what its inputs and outputs are called. */
#include "model/formats/tflite/tflite.h"

#include "base/validate.h"
#include "model/formats/tflite/reader.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MODEL_VERSION, MODEL_CODES, MODEL_SUBGRAPHS, MODEL_BUFFERS = 4, MODEL_METADATA = 6, MODEL_SIGNATURES };
enum { SIGNATURE_INPUTS, SIGNATURE_OUTPUTS, SIGNATURE_NAME, SIGNATURE_SUBGRAPH = 4 };
enum { ENTRY_NAME, ENTRY_TENSOR }; /* of a signature's input or output */

static kern_status refuse_signature(const network *net, const char *wanted) {
  char names[512] = "none";
  for (size_t i = 0, at = 0; i < net->signature_count && at < sizeof names; i++)
    at += (size_t)snprintf(names + at, sizeof names - at, "%s\"%s\"", i ? ", " : "", net->signatures[i]);
  return REFUSE("the model has no signature \"%.128s\"; it has %s", wanted, names);
}

/* Unless one is wanted, it is the first of subgraph 0. There may be none, and `*chosen` then stays absent. */
static kern_status choose_signature(flat_vector all, const char *wanted, network *net, flat_table *chosen) {
  TRY(check_range("the number of signatures", all.count, 0, KERN_MAX_MODEL_EDGES));
  TRY(ARENA_NEW(&net->memory, net->signatures, all.count));
  net->signature_count = all.count;
  for (size_t i = all.count; i-- > 0;) {
    const flat_table signature = flat_table_at(all, i);
    TRY(read_name(&net->memory, "", flat_list(signature, SIGNATURE_NAME, 1), &net->signatures[i]));
    if (wanted ? strcmp(net->signatures[i], wanted) == 0
               : flat_integer(signature, SIGNATURE_SUBGRAPH, 4, 0) == 0)
      *chosen = signature;
  }
  return wanted && chosen->at == 0 ? refuse_signature(net, wanted) : KERN_OK;
}

/* One side of a signature. */
typedef struct {
  struct {
    const char *name;
    int64_t index;
    bool is_taken; /* two entries may name one tensor */
  } entries[KERN_MAX_MODEL_EDGES];
  size_t count;
} tensor_names;

static kern_status read_tensor_names(flat_vector from, arena *memory, tensor_names **made) {
  TRY(check_range("the number of a signature's tensors", from.count, 0, KERN_MAX_MODEL_EDGES));
  TRY(ARENA_NEW(memory, *made, 1));
  tensor_names *names = *made;
  for (; names->count < from.count; names->count++) {
    const flat_table entry = flat_table_at(from, names->count);
    TRY(read_name(memory, "", flat_list(entry, ENTRY_NAME, 1), &names->entries[names->count].name));
    names->entries[names->count].index = flat_integer(entry, ENTRY_TENSOR, 4, 0);
  }
  return KERN_OK;
}

/* NULL if the signature has none left for that tensor. */
static const char *take_name(tensor_names *names, int64_t index, const char *preferred) {
  size_t found = names->count;
  for (size_t i = names->count; i-- > 0;) {
    if (names->entries[i].index != index) continue;
    if (preferred && strcmp(names->entries[i].name, preferred) == 0) return names->entries[i].name;
    if (!names->entries[i].is_taken) found = i;
  }
  if (found == names->count) return NULL;
  names->entries[found].is_taken = true;
  return names->entries[found].name;
}

static kern_status describe(const subgraph_reader *r, int64_t index, const char *signature_name,
                            kern_tensor_info *info) {
  tensor *t = NULL;
  TRY(tensor_at(r, index, &t));
  const flat_table table = tensor_table(r, index);
  *info = (kern_tensor_info){t->name,
                             .rank = t->shape.rank,
                             .index = (size_t)index,
                             .open_axes = read_open_axes(table, t->shape.rank),
                             .signature_name = signature_name,
                             .meaning = meaning_by_operator(t)};
  return KERN_OK;
}

static kern_status describe_inputs(const subgraph_reader *r, flat_table signature) {
  network *net = r->file->net;
  const flat_vector inputs = flat_list(r->table, SUBGRAPH_INPUTS, 4);
  tensor_names *names = NULL;
  TRY(read_tensor_names(flat_list(signature, SIGNATURE_INPUTS, 4), &net->memory, &names));
  TRY(ARENA_NEW(&net->memory, net->inputs, inputs.count));
  net->input_count = inputs.count;
  for (size_t i = 0; i < inputs.count; i++)
    TRY(describe(r, flat_integer_at(inputs, i), take_name(names, flat_integer_at(inputs, i), NULL),
                 &net->inputs[i]));
  return KERN_OK;
}

/* By its name in the signature, by its own, or as "#" and its index. */
static kern_status find_output(const subgraph_reader *r, const tensor_names *names, const char *wanted,
                               int64_t *index) {
  for (size_t i = 0; i < names->count; i++)
    if (strcmp(names->entries[i].name, wanted) == 0) return *index = names->entries[i].index, KERN_OK;
  size_t matches = 0;
  for (size_t i = 0; i < r->tensor_count; i++)
    if (strcmp(r->tensors[i]->name, wanted) == 0) *index = (int64_t)i, matches++;
  if (matches > 1)
    return REFUSE("%zu tensors are called \"%.128s\"; give an index instead, such as \"#%lld\"", matches,
                  wanted, (long long)*index);
  if (matches == 1) return KERN_OK;
  if (wanted[0] != '#' || wanted[1] == '\0' || wanted[1 + strspn(wanted + 1, "0123456789")] != '\0')
    return REFUSE("the model has no tensor \"%.128s\" to give as an output", wanted);
  *index = strtoll(wanted + 1, NULL, 10);
  return KERN_OK;
}

static kern_status add_outputs(const subgraph_reader *r, flat_table signature,
                               const kern_model_options *options) {
  network *net = r->file->net;
  const flat_vector stored = flat_list(r->table, SUBGRAPH_OUTPUTS, 4);
  net->output_count = options->output_count ? options->output_count : stored.count;
  TRY(check_range("the number of outputs", net->output_count, 1, KERN_MAX_MODEL_EDGES));
  tensor_names *names = NULL;
  TRY(read_tensor_names(flat_list(signature, SIGNATURE_OUTPUTS, 4), &net->memory, &names));
  TRY(ARENA_NEW(&net->memory, net->outputs, net->output_count));
  for (size_t i = 0; i < net->output_count; i++) {
    const char *wanted = options->output_count ? options->outputs[i] : NULL;
    int64_t index = wanted ? 0 : flat_integer_at(stored, i);
    if (wanted) TRY(find_output(r, names, wanted, &index));
    TRY(describe(r, index, take_name(names, index, wanted), &net->outputs[i]));
    TRY(add_checked_output(r->graph, r->tensors[index]));
  }
  return KERN_OK;
}

/* The inputs or the outputs. */
static kern_status copy_listed(network *net, int64_t graph_index, flat_vector indices,
                               flat_vector in_signature, kern_tensor_info **infos, size_t *count) {
  tensor_names *names = NULL;
  TRY(check_range("the number of inputs or outputs", indices.count, 0, KERN_MAX_MODEL_EDGES));
  TRY(read_tensor_names(in_signature, &net->memory, &names));
  TRY(ARENA_NEW(&net->memory, *infos, indices.count));
  for (*count = 0; *count < indices.count; ++*count) {
    TRY(find_listed_tensor(net, graph_index, flat_integer_at(indices, *count), *infos + *count));
    (*infos)[*count].signature_name = take_name(names, flat_integer_at(indices, *count), NULL);
  }
  return KERN_OK;
}

static kern_status only_describe(file_reader *file, int64_t index, flat_table signature) {
  network *net = file->net;
  flat_table subgraph;
  TRY(find_subgraph(file, index, &subgraph));
  TRY(list_tensors(file));
  TRY(copy_listed(net, index, flat_list(subgraph, SUBGRAPH_INPUTS, 4),
                  flat_list(signature, SIGNATURE_INPUTS, 4), &net->inputs, &net->input_count));
  return copy_listed(net, index, flat_list(subgraph, SUBGRAPH_OUTPUTS, 4),
                     flat_list(signature, SIGNATURE_OUTPUTS, 4), &net->outputs, &net->output_count);
}

static kern_status read_graphs(file_reader *file, int64_t index, flat_table signature,
                               const kern_model_options *options) {
  subgraph_reader r = {file, .role = AS_MAIN};
  TRY(prepare_operator_codes(file));
  TRY(add_graph(file->net, &r.graph));
  TRY(add_graph(file->net, &file->net->start));
  TRY(read_subgraph(&r, index));
  TRY(describe_inputs(&r, signature));
  TRY(add_outputs(&r, signature, options));
  return add_state(&r);
}

static kern_status read_model(flat_table model, const kern_model_options *options, network *net) {
  file_reader file = {net, flat_list(model, MODEL_SUBGRAPHS, 4), flat_list(model, MODEL_CODES, 4),
                      .buffers = flat_list(model, MODEL_BUFFERS, 4)};
  const int64_t version = flat_integer(model, MODEL_VERSION, 4, 0);
  if (version == 0 || file.subgraphs.count == 0)
    return REFUSE(
        "the model is damaged: it has zeros for its graph or version, as an unfinished download would");
  if (version != 3)
    return FAIL(KERN_ERROR_UNSUPPORTED, "the model has schema version %lld; kern reads version 3",
                (long long)version);
  flat_table signature = {model.file, 0};
  TRY(choose_signature(flat_list(model, MODEL_SIGNATURES, 4), options->signature, net, &signature));
  const int64_t index = flat_integer(signature, SIGNATURE_SUBGRAPH, 4, 0);
  TRY(options->flags & KERN_MODEL_DESCRIBE ? only_describe(&file, index, signature)
                                           : read_graphs(&file, index, signature, options));
  return index == 0 ? read_metadata(flat_list(model, MODEL_METADATA, 4), file.buffers,
                                    flat_table_at(file.subgraphs, 0), net)
                    : KERN_OK;
}

kern_status tflite_read(const void *bytes, size_t size, const kern_model_options *options, network *net) {
  flat_file file = {bytes, size, false, 0};
  const kern_status status = read_model(flat_root(&file), options, net);
  if (!file.is_damaged) return status; /* after a bad offset, other complaints would mislead */
  if (file.wanted < size)
    return REFUSE("the model is damaged: it has zeros at byte %llu of %zu, as an unfinished download would",
                  (unsigned long long)file.wanted, size);
  return REFUSE("the model is cut short or damaged: it has %zu bytes, but refers to byte %llu", size,
                (unsigned long long)file.wanted);
}
