/* Checks a node's attributes against what its row allows, so that none is ever ignored. */
#include "model/formats/onnx/reader.h"

#include <stdio.h>
#include <string.h>

static message find_by_name(message in, uint32_t field, message name) {
  FOR_EACH_FIELD (c, in, field)
    if (compare_texts(child_of(c.contents, ATTRIBUTE_NAME), name) == 0) return c.contents;
  return (message){.is_damaged = in.is_damaged};
}

/* In a function, an attribute may stand for one that its caller gives, or else for a default. Functions can
 * repeat a long search, so the arena's limit bounds its time. Past that, the next allocation fails. */
static message follow_references(const scope *s, message m) {
  for (message name; (name = child_of(m, ATTRIBUTE_REFERENCE)).size > 0; s = s->caller) {
    arena *memory = &s->file->net->memory;
    if (s->caller == NULL || arena_charge(memory, (s->call.size + s->function.size) / 64) != KERN_OK) {
      if (s->caller) memory->left = 0;
      return (message){.is_damaged = m.is_damaged};
    }
    m = find_by_name(s->call, NODE_ATTRIBUTE, name);
    if (m.bytes == NULL) return find_by_name(s->function, FUNCTION_DEFAULT, name);
  }
  return m;
}

message attribute_named(const node_reader *r, const char *name) {
  return follow_references(r->scope, find_by_name(r->message, NODE_ATTRIBUTE, text_of(name)));
}

/* ---- Values ---- */

static kern_status read_values(arena *memory, message m, int64_t type, attribute *a) {
  const bool are_floats = type == OF_FLOAT || type == OF_FLOATS,
             is_list = type == OF_FLOATS || type == OF_INTEGERS;
  const uint32_t field = is_list ? (are_floats ? ATTRIBUTE_FLOATS : ATTRIBUTE_INTEGERS)
                                 : (are_floats ? ATTRIBUTE_FLOAT : ATTRIBUTE_INTEGER);
  const size_t size = are_floats ? sizeof(float) : sizeof(int64_t);
  void *values = NULL;
  a->count = is_list ? read_numbers(m, field, are_floats, NULL, size, 0) : 1;
  TRY(arena_allocate(memory, a->count, size, (void *)&values));
  read_numbers(m, field, are_floats, values, size, a->count);
  a->floats = are_floats ? values : NULL, a->integers = are_floats ? NULL : values;
  return KERN_OK;
}

static kern_status read_texts(const scope *s, message m, bool is_list, attribute *a) {
  TRY(ARENA_NEW(s->graph->memory, a->texts, count_fields(m, ATTRIBUTE_STRINGS) + 1));
  if (!is_list) return name_as_text(s, "", child_of(m, ATTRIBUTE_STRING), &a->texts[a->count++]);
  FOR_EACH_FIELD (c, m, ATTRIBUTE_STRINGS) TRY(name_as_text(s, "", c.contents, &a->texts[a->count++]));
  return KERN_OK;
}

kern_status read_attribute_tensor(scope *s, message m, tensor *t) {
  const int64_t type = integer_field(m, ATTRIBUTE_TYPE, 0);
  if (type == OF_TENSOR) return read_constant(s, child_of(m, ATTRIBUTE_TENSOR), t);
  attribute a;
  TRY(read_values(s->graph->constants, m, type, &a));
  t->type = a.floats ? KERN_TYPE_F32 : KERN_TYPE_I64;
  t->data = a.floats ? (const void *)a.floats : a.integers;
  return set_shape(t, type == OF_FLOATS || type == OF_INTEGERS ? SHAPE(a.count) : (extents){0});
}

/* An integer in decimal, or a string. */
static void write_as_text(message m, int64_t type, char *text, size_t room) {
  text[0] = '\0';
  if (type == OF_INTEGER) snprintf(text, room, "%lld", (long long)integer_field(m, ATTRIBUTE_INTEGER, 0));
  const message string = child_of(m, ATTRIBUTE_STRING);
  for (size_t i = 0; i < string.size && i + 1 < room; i++)
    text[i] = (char)(string.bytes[i] < ' ' || string.bytes[i] > '~' ? '?' : string.bytes[i]),
    text[i + 1] = '\0';
}

/* ---- Rules ---- */

/* What follows that name among those that are allowed; or NULL. */
static const char *rule_for(const char *allowed, const char *name) {
  for (const char *at = allowed; at && *at; at += strcspn(at, " "), at += *at == ' ')
    if (strcspn(at, ":=") == strlen(name) && strncmp(at, name, strlen(name)) == 0) return at + strlen(name);
  return NULL;
}

static kern_status read_choice(node_reader *r, message m, const char *rule, attribute *a) {
  char text[64];
  write_as_text(m, integer_field(m, ATTRIBUTE_TYPE, 0), text, sizeof text);
  for (; *rule == '=' || *rule == '|'; rule += 1 + strcspn(rule + 1, "| "), a->choice++)
    if (strcspn(rule + 1, "| ") == strlen(text) && strncmp(rule + 1, text, strlen(text)) == 0) return KERN_OK;
  const char *what = NULL;
  TRY(arena_print(r->scope->graph->memory, &what, "%s with %s=%s", r->node.origin.name, a->name, text));
  return note_lacking(r, what);
}

static kern_status turn_into_input(node_reader *r, message m, const char *name, size_t index) {
  node *n = &r->node;
  if (optional_input(n, index)) return REFUSE("it has %s both as an attribute and as an input", name);
  n->input_count = max_size(n->input_count, index + 1);
  TRY(new_named_tensor(r->scope, child_of(m, ATTRIBUTE_NAME), &n->inputs[index]));
  return read_attribute_tensor(r->scope, m, n->inputs[index]);
}

static kern_status read_attribute(node_reader *r, message m, const char *allowed, attribute *a) {
  static const char letters[] = "?fistgFIS????T"; /* by the types' numbers */
  const char *rule = rule_for(allowed, a->name), *what = NULL;
  const uint64_t type = (uint64_t)integer_field(m, ATTRIBUTE_TYPE, 0);
  if (rule == NULL) {
    TRY(arena_print(r->scope->graph->memory, &what, "the attribute %.60s of %s", a->name,
                    r->node.origin.name));
    return note_lacking(r, what);
  }
  if (rule[0] == '=') return read_choice(r, m, rule, a);
  if (type >= strlen(letters) || letters[type] != rule[1])
    return REFUSE("its attribute %s is of the wrong type", a->name);
  if (rule[2] == '>') return turn_into_input(r, m, a->name, (size_t)(rule[3] - '0'));
  if (type == OF_STRING || type == OF_STRINGS) return read_texts(r->scope, m, type == OF_STRINGS, a);
  return type == OF_TENSOR || type == OF_GRAPH || type == OF_TYPE
             ? KERN_OK
             : read_values(r->scope->graph->memory, m, (int64_t)type, a);
}

kern_status read_attributes(node_reader *r, const char *allowed, onnx_options *options) {
  enum { MOST_ATTRIBUTES = 64 };
  const size_t count = count_fields(r->message, NODE_ATTRIBUTE);
  if (count > MOST_ATTRIBUTES) return REFUSE("it has more than the limit of %d attributes", MOST_ATTRIBUTES);
  attribute *all = NULL;
  if (count == 0) return KERN_OK;
  TRY(ARENA_NEW(r->scope->graph->memory, all, count));
  options->attributes = all;
  FOR_EACH_FIELD (c, r->message, NODE_ATTRIBUTE) {
    const message m = follow_references(r->scope, c.contents);
    if (m.bytes == NULL || options->attribute_count == count) continue;
    attribute *a = &all[options->attribute_count++];
    TRY(name_as_text(r->scope, "", child_of(c.contents, ATTRIBUTE_NAME), &a->name));
    for (const attribute *before = all; before < a; before++)
      if (strcmp(before->name, a->name) == 0) return REFUSE("it has the attribute %s twice", a->name);
    TRY(read_attribute(r, m, allowed, a));
  }
  return KERN_OK;
}
