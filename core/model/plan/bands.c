#include "model/plan/bands.h"

span piece_of(span items, size_t grain, size_t count, size_t index) {
  const uint64_t grains = divide_up(items.end - items.begin, grain);
  const size_t begin = items.begin + (size_t)((grains * index + count - 1) / count) * grain,
               end = items.begin + (size_t)((grains * (index + 1) + count - 1) / count) * grain;
  return (span){min_size(begin, items.end), min_size(end, items.end)};
}

size_t buffer_source(const stage *s, const step *reader, size_t index) {
  const storage *t = reader->operands[index].storage;
  const size_t first = s->steps[0]->index;
  const bool is_buffered =
      t && t->uses.writers > 0 && t->uses.last_writer >= first && t->uses.last_writer < reader->index;
  return is_buffered ? t->uses.last_writer - first : SIZE_MAX;
}

/* The whole grains of the writer's items that hold what `items` of the reader read. */
static span items_read(const step *writer, const step *reader, size_t index, span items) {
  if (index == 0 && reader->division.reads) items = reader->division.reads(reader, items);
  const size_t pitch = reader->operands[index].pitch, grain = writer->division.grain,
               grain_bytes = grain * first_output(writer)->pitch;
  return (span){items.begin * pitch / grain_bytes * grain,
                min_size(divide_up(items.end * pitch, grain_bytes) * grain, writer->division.items)};
}

void advance_to(const stage *s, span band, progress *at) {
  span wanted[MOST_CHAINED_STEPS];
  for (size_t i = 0; i < s->step_count; i++) wanted[i] = i + 1 < s->step_count ? (span){SIZE_MAX, 0} : band;
  for (size_t i = s->step_count; i-- > 0;) {
    const step *reader = s->steps[i];
    const size_t begin = max_size(at->todo[i].end, wanted[i].begin), end = max_size(begin, wanted[i].end);
    at->todo[i] = (span){begin, end};
    at->first_needed[i] = wanted[i].begin;
    /* A step that rests in this band still needs the inputs of its next item later. */
    const size_t next = min_size(begin, reader->division.items - 1);
    for (size_t k = 0; k < reader->input_count; k++) {
      const size_t source = buffer_source(s, reader, k);
      if (source == SIZE_MAX) continue;
      const span read =
          items_read(s->steps[source], reader, k, begin < end ? at->todo[i] : (span){next, next + 1});
      wanted[source].begin = min_size(wanted[source].begin, read.begin);
      if (begin < end) wanted[source].end = max_size(wanted[source].end, read.end);
    }
  }
}
