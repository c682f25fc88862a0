#include "runtimes/shared/session_entries.h"

#include "runtimes/shared/failure.h"

#include <string.h>

static const struct {
  const char *key, *usual_value;
} decisive[] = {{"session.gqa_value_layout", "BNSH"},
                {"session.model_external_initializers_file_folder_path", ""},
                {"session.compile_only", "0"},
                {"ep.context_enable", "0"}};

kern_status check_session_entry(const char *key, const char *value) {
  for (size_t i = 0; i < sizeof decisive / sizeof *decisive; i++)
    if (strcmp(key, decisive[i].key) == 0 && strcmp(value, decisive[i].usual_value) != 0)
      return FAIL(KERN_ERROR_UNSUPPORTED, "kern lacks the session option %s=%.200s", key, value);
  return KERN_OK;
}
