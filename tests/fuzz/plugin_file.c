#include "fuzz.h"

#include "dispatch/plugin_entry.h"
#include "dispatch/plugin_file.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  kern_plugin_note note;
  const char *problem = plugin_file_read_note(file_holding(data, size), &note);
  EXPECT(problem ? problem[0] != '\0' : memmem(data, size, KERN_NOTE_OWNER, sizeof KERN_NOTE_OWNER) != NULL);
  if (problem == NULL && is_valid_name(note.name, sizeof note.name))
    EXPECT(strlen(note.name) < sizeof note.name);
  return 0;
}
