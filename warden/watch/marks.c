/* Reads and writes the marks of one key: the turns that wrote to it. */
#include "ledger.h"

#include <sys/statfs.h>

enum { MAX_MARKS = 200000, SPARE_BYTES = 64 << 20, SPARE_INODES = 1000 };

static unsigned marks_made;

bool is_own(const struct author *author) { return !strcmp(author->party, self.party); }

const char *key_name(uint64_t key) {
  static char name[17];
  snprintf(name, sizeof name, "%016llx", (unsigned long long)key);
  return name;
}

int64_t nanoseconds(struct statx_timestamp time) { return time.tv_sec * 1000000000 + time.tv_nsec; }

static int64_t end_of(const struct author *author) {
  struct statx turn;
  return inspect(ledger, author->turn, &turn) == 0 && turn.stx_size ? nanoseconds(turn.stx_mtime) : INT64_MAX;
}

/* A turn that still runs may hold the file open, and write again. */
void drop_replaced(struct marks *marks, bool spare_own) {
  size_t kept = 0;
  for (struct author *author = marks->authors; author < marks->authors + marks->count; author++)
    if (author->set_attribute || (spare_own && is_own(author)) || end_of(author) == INT64_MAX)
      marks->authors[kept++] = *author;
  marks->count = kept;
}

/* A write that came after every author's turn had ended is the owner's. No turn can set a ctime. */
void load_marks(uint64_t key, const struct statx *status, struct marks *marks) {
  marks->count = 0, marks->born_in_turn = false;
  if (!may_have_marks(key)) return;
  int fd = openat(ledger, key_name(key), O_RDONLY | O_CLOEXEC);
  if (fd < 0 && errno == ENOENT) return;
  ssize_t length = fd < 0 ? -1 : read(fd, marks->authors, sizeof marks->authors);
  if (length < 0) die("cannot read the ledger of the shares");
  close(fd);
  marks->count = length / sizeof(struct author);
  for (size_t index = 0; index < marks->count; index++)
    marks->born_in_turn |= marks->authors[index].born_in_turn;
  if (!status || nanoseconds(status->stx_mtime) != nanoseconds(status->stx_ctime)) return;
  for (size_t index = 0; index < marks->count; index++)
    if (end_of(&marks->authors[index]) >= nanoseconds(status->stx_ctime)) return;
  drop_replaced(marks, false);
}

void load_file(const struct place *place, struct marks *marks) {
  load_marks(place->key, S_ISREG(place->status.stx_mode) ? &place->status : NULL, marks);
}

/* Each running turn keeps a mark of its own. Were it to share one with a turn that ends first, its later
 * writes would pass for the owner's. When all are taken, that of an ended turn gives way. */
static struct author *slot_for_self(struct marks *marks) {
  struct author *end = marks->authors + marks->count, *author;
  for (author = marks->authors; author < end; author++)
    if (!strcmp(author->turn, self.turn)) return author;
  for (author = marks->authors; author < end; author++)
    if (is_own(author) && end_of(author) != INT64_MAX) return author;
  if (marks->count < MAX_AUTHORS) return marks->count++, *end = self, end;
  for (author = end; author-- > marks->authors;)
    if (end_of(author) != INT64_MAX) return *author = self, author;
  die("over %d running turns write to one file in a share", MAX_AUTHORS);
}

/* If a mark cannot be kept, the turn ends: a write must not go unseen. */
void add_self(uint64_t key, struct marks *marks, enum change change) {
  struct author *own = slot_for_self(marks);
  memcpy(own->turn, self.turn, sizeof self.turn);
  own->made_it |= change == CREATE;
  own->set_attribute |= change == ATTRIBUTE;
  own->born_in_turn = marks->born_in_turn || change == CREATE;
  for (size_t index = 0; change == TAKE_OVER && index < marks->count; index++)
    marks->authors[index].made_it = false;

  if (marks_made++ == 0) mknodat(ledger, self.turn, S_IFREG | 0600, 0);
  set_index(key);
  int fd = openat(ledger, key_name(key), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  size_t size = marks->count * sizeof(struct author);
  if (fd < 0 || !write_all(fd, marks->authors, size) || ftruncate(fd, size))
    die("cannot write the ledger of the shares");
  close(fd);
}

/* The ledger shares a volume with the store, and outlasts the turns. It must leave the store room. */
bool has_room(void) {
  struct statfs disk;
  return marks_made < MAX_MARKS && !fstatfs(index_fd, &disk) && disk.f_bavail * disk.f_bsize >= SPARE_BYTES &&
         (!disk.f_files || disk.f_ffree >= SPARE_INODES);
}
