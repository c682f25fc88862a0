#include "fuzz.h"

#include "dispatch/tuning.h"
#include "operators/table.h"

#include <stdio.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char path[64];
  snprintf(path, sizeof path, "/proc/self/fd/%d", file_holding(data, size));
  tuning t = {0};
  if (tuning_read(path, operator_table, &t) == KERN_OK) {
    EXPECT(t.cpu[0] != '\0');
    for (size_t i = 0; i < t.count; i++) EXPECT(tuning_lookup(&t, &t.entries[i].key)[0] != '\0');
  } else {
    EXPECT(strstr(kern_last_error(), ", line ") != NULL);
  }
  tuning_release(&t);
  return 0;
}
