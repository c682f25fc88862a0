#include "cli/tuning_file.h"

#include "cli/read_file.h"
#include "cli/replace_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool keeps_contents(const settings *s) {
  struct stat file;
  return !s->replaces && stat(s->output, &file) == 0 && file.st_size > 0;
}

void check_tuning_file(const settings *s) {
  check_destination(s->output);
  if (!keeps_contents(s)) return;
  kern_context *ctx = NULL;
  if (kern_context_create(&(kern_context_options){sizeof(kern_context_options), .tuning_file = s->output},
                          &ctx) != KERN_OK)
    fatal("%s\nGive another --output, or --replace to discard that file.", kern_last_error());
  if (strncmp(kern_context_tuning(ctx), "ignored", strlen("ignored")) == 0)
    fatal("%s is for another CPU. Give another --output, or --replace to discard that file.", s->output);
  kern_context_destroy(ctx);
}

typedef struct {
  char text[256];
} line_words;

/* The words before any comment, with one space between. In a file that loads, all but printable ASCII is
 * space. */
static line_words words_of(const char *line) {
  line_words words = {""};
  size_t length = 0;
  for (bool is_new_word = false; !strchr("#\r\n", *line) && length + 2 < sizeof words.text; line++) {
    const bool is_space = *line <= ' ' || *line > '~';
    if (!is_space && is_new_word && length > 0) words.text[length++] = ' ';
    if (!is_space) words.text[length++] = *line;
    is_new_word = is_space;
  }
  return words;
}

/* An entry's shape is all but its last word. */
static bool is_outdated(const char *words, const char *entries) {
  const char *last_space = strrchr(words, ' ');
  for (const char *entry = entries; last_space && *entry; entry = strchr(entry, '\n') + 1) {
    const size_t length = (size_t)(last_space + 1 - words);
    if (strncmp(entry, words, length) == 0 && entry[length + strcspn(entry + length, " \n")] == '\n')
      return true;
  }
  return false;
}

static void merge(const char *old, const char *entries, FILE *to) {
  for (const char *line = old, *next = NULL; *line; line = next) {
    next = line + strcspn(line, "\r\n");
    next += strspn(next, "\r\n");
    const line_words words = words_of(line);
    if (strcmp(words.text, "end") == 0) fputs(entries, to);
    if (!is_outdated(words.text, entries)) fwrite(line, 1, (size_t)(next - line), to);
  }
}

void add_to_tuning_file(const settings *s, const char *entries) {
  lock_destination(s->output);
  check_tuning_file(s); /* again, since tuning takes long */
  size_t size = 0;
  char *old = keeps_contents(s) ? read_file(s->output, KERN_MAX_TUNING_BYTES, &size) : NULL, *text = NULL;
  FILE *to = open_memstream(&text, &size);
  if (to == NULL) fatal("out of memory");
  if (old)
    merge(old, entries, to);
  else
    fprintf(to, "kern-tuning 1\ncpu %s\n%send\n", kern_cpu()->id, entries);
  if (fclose(to) != 0) fatal("out of memory");
  if (size > KERN_MAX_TUNING_BYTES)
    fatal("%s would pass the limit of %d bytes; give another --output", s->output, KERN_MAX_TUNING_BYTES);
  replace_file(s->output, text, size);
  free(text);
  free(old);
}
