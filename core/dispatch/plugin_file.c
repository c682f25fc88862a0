#include "dispatch/plugin_file.h"

#include <link.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The linker points this at the core's own ELF header. */
extern const ElfW(Ehdr) own_header __asm__("__ehdr_start") __attribute__((visibility("hidden")));

enum { MAX_SEGMENTS = 128, MAX_NOTES = 64 };

static const char truncated[] = "the file is truncated";

typedef struct {
  int fd;
  uint64_t size;
} file;

static bool contains(const file *f, uint64_t offset, uint64_t bytes) {
  return offset <= f->size && bytes <= f->size - offset;
}

static bool read_at(const file *f, uint64_t offset, void *into, size_t bytes) {
  return contains(f, offset, bytes) && pread(f->fd, into, bytes, (off_t)offset) == (ssize_t)bytes;
}

static uint64_t align_up(uint64_t value, uint64_t alignment) {
  return (value + alignment - 1) & ~(alignment - 1);
}

static bool find_note(const file *f, const ElfW(Phdr) * segment, kern_plugin_note *note) {
  const uint64_t alignment = segment->p_align == 8 ? 8 : 4;
  uint64_t at = 0;
  for (int i = 0; i < MAX_NOTES && at + sizeof(ElfW(Nhdr)) <= segment->p_filesz; i++) {
    ElfW(Nhdr) header;
    char owner[sizeof KERN_NOTE_OWNER];
    if (!read_at(f, segment->p_offset + at, &header, sizeof header)) return false;
    const uint64_t payload = align_up(at + sizeof header + header.n_namesz, alignment);
    if (payload + header.n_descsz > segment->p_filesz) return false;
    if (header.n_type == KERN_NOTE_TYPE && header.n_namesz == sizeof owner &&
        read_at(f, segment->p_offset + at + sizeof header, owner, sizeof owner) &&
        memcmp(owner, KERN_NOTE_OWNER, sizeof owner) == 0) {
      memset(note, 0, sizeof *note);
      return read_at(f, segment->p_offset + payload, note,
                     header.n_descsz < sizeof *note ? header.n_descsz : sizeof *note);
    }
    at = align_up(payload + header.n_descsz, alignment);
  }
  return false;
}

static const char *check_header(const file *f, ElfW(Ehdr) * header) {
  if (f->size == 0) return "the file is empty";
  if (!read_at(f, 0, header, SELFMAG) || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
    return "not an ELF file";
  if (!read_at(f, 0, header, sizeof *header)) return truncated;
  if (header->e_ident[EI_CLASS] != own_header.e_ident[EI_CLASS] ||
      header->e_ident[EI_DATA] != own_header.e_ident[EI_DATA] || header->e_machine != own_header.e_machine)
    return "built for another architecture";
  if (header->e_type != ET_DYN) return "not a shared library";
  if (header->e_phentsize != sizeof(ElfW(Phdr)) || header->e_phnum > MAX_SEGMENTS)
    return "its ELF header is damaged";
  /* The section table is written last: in a half-copied file it is missing, or still zero. */
  ElfW(Shdr) last;
  if (header->e_shnum > 1 &&
      (!contains(f, header->e_shoff, header->e_shnum * sizeof last) ||
       !read_at(f, header->e_shoff + (header->e_shnum - 1u) * sizeof last, &last, sizeof last) ||
       last.sh_type == SHT_NULL))
    return truncated;
  return NULL;
}

const char *plugin_file_read_note(int fd, kern_plugin_note *note) {
  struct stat status;
  if (fstat(fd, &status) != 0) return "the file cannot be inspected";
  if (S_ISDIR(status.st_mode)) return "a directory, not a file";
  if (S_ISFIFO(status.st_mode)) return "a FIFO, not a file";
  if (!S_ISREG(status.st_mode)) return "not a regular file";

  const file f = {fd, (uint64_t)status.st_size};
  ElfW(Ehdr) header;
  const char *problem = check_header(&f, &header);
  if (problem) return problem;

  bool found = false;
  for (size_t i = 0; i < header.e_phnum; i++) {
    ElfW(Phdr) segment;
    if (!read_at(&f, header.e_phoff + i * sizeof segment, &segment, sizeof segment)) return truncated;
    /* dlopen would die of SIGBUS on touching a segment that runs past the end. */
    if (segment.p_filesz != 0 && !contains(&f, segment.p_offset, segment.p_filesz)) return truncated;
    if (segment.p_type == PT_NOTE && !found) found = find_note(&f, &segment, note);
  }
  return found ? NULL : "not a kern plugin: it has no KERN_DECLARE_PLUGIN";
}
