#include "cli/commands.h"
#include "cli/contexts.h"

#include <string.h>

int main(int argc, char **argv) {
  const settings s = settings_parse(argc, argv);
  warn_of_absent_plugin_folders(&s);
  finish(strcmp(s.command, "info") == 0    ? command_info(&s)
         : strcmp(s.command, "run") == 0   ? command_run(&s)
         : strcmp(s.command, "exec") == 0  ? command_exec(&s)
         : strcmp(s.command, "bench") == 0 ? command_bench(&s)
         : strcmp(s.command, "check") == 0 ? command_check(&s)
                                           : command_tune(&s));
}
