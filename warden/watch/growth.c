/* Which files this turn has changed, and how large each was before, so that the disk limit leaves out what
 * others write to the same share. Each note goes with a mark, and marks.c bounds their number. */
#include "../enforce/watcher.h"
#include "watch.h"

#include <linux/magic.h>
#include <search.h>
#include <sys/statfs.h>

struct note {
  uint64_t key, bytes;
};

static void *notes;

static int compare(const void *a, const void *b) {
  uint64_t left = ((const struct note *)a)->key, right = ((const struct note *)b)->key;
  return (left > right) - (left < right);
}

static struct note *note_of(uint64_t key) {
  struct note **found = tfind(&(struct note){.key = key}, &notes, compare);
  return found ? *found : NULL;
}

/* Where files can share blocks, a write takes room and leaves the file's size as it was. */
static bool writes_in_place(int fd) {
  struct statfs disk;
  return !fstatfs(fd, &disk) && (disk.f_type == EXT4_SUPER_MAGIC || disk.f_type == TMPFS_MAGIC);
}

/* Comes after the change, since on an overlay that gives the file another key. An ATTRIBUTE, which here is
 * also a folder's new entry, has taken its room by then. */
void note_growth(int fd, enum change change) {
  struct statx file;
  if (inspect(fd, "", &file)) die("cannot measure a file in a share");
  uint64_t key = key_of(&file), bytes = SIZE_UNKNOWN;
  if (change == CREATE || change == REPLACE) bytes = 0;
  else if (change != ATTRIBUTE && writes_in_place(fd)) bytes = file.stx_blocks * 512;

  struct note *note = note_of(key);
  if (!note) {
    if (!(note = malloc(sizeof *note))) die("out of memory");
    *note = (struct note){key, bytes};
    if (!tsearch(note, &notes, compare)) die("out of memory");
  }
  if (bytes < note->bytes) note->bytes = bytes;
}

bool may_have_changed(const struct statx *share) { return !key_of(share) || notes; }

uint64_t size_before(const struct statx *file) {
  uint64_t key = key_of(file);
  if (!key) return SIZE_UNKNOWN;
  const struct note *note = note_of(key);
  return note ? note->bytes : SIZE_UNTOUCHED;
}
