/* Where the command's other files are. */
#pragma once

/* Of a file in one of the folders beside the library's plugins. Release with free(). */
char *installed_path(const char *folder, const char *name);
