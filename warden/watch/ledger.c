/* Who wrote what in the shares. The ledger is a folder of the host's that all wardens use and no
 * agent sees, so a mark is there before the write that it describes, and no call waits for a host.
 *
 *   index                 a bit for each key and each inode number that may have marks, who has written
 *                         to each zone, and a count of changes; it is also the lock
 *   KEY                   the marks of one file, or of one removed name; empty for a name that has
 *                         held a verified download
 *   TURN                  empty while that turn runs; the host writes to it when the turn ends
 *   live/MODE-PARTY-TURN  one bit for each file that a running turn has opened or locked
 *
 * It holds no name and no content. */
#include "watch.h"

#include <dirent.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/statfs.h>
#include <time.h>

enum { INDEX_BYTES = 1 << 21, LIVE_BYTES = 1 << 18, MAX_AUTHORS = 64, MAX_MARKS = 200000 };
enum { ZONES = 1 << 16, MAX_ZONES = 4096, SPARE_BYTES = 64 << 20, SPARE_INODES = 1000 };
enum use { USE_READING = 1, USE_SHARED, USE_EXCLUSIVE, USE_REMOVED_FROM, USE_UNCHECKED, USE_WATCHING };

struct author {
  char party[24], turn[38];
  bool made_it;           /* and its name was free before */
  bool set_attribute : 1; /* which outlives the content */
  bool born_in_turn : 1;  /* some turn made the file; each author passes this on to the next */
};
struct marks {
  size_t count;
  bool born_in_turn;
  struct author authors[MAX_AUTHORS];
};

bool watching, denying;
static struct author self;
static int ledger, index_fd, lock_kind;
static bool locked;
static unsigned char *index_bits, *live_bits;
static unsigned marks_made;

/* Zones say cheaply that a share holds nothing of another party's. src/watch/shares.ts picks them. */
static struct zones {
  size_t count;
  uint32_t numbers[MAX_ZONES];
} seen_zones, shown_zones, written_zones;
static _Atomic uint64_t *zone_writers; /* 0, one party, or UINT64_MAX for several */
static uint64_t own_zone_mark;
static int64_t first_change;
static _Atomic uint64_t *changes_made; /* odd while one is under way */

static unsigned char *map_bits(int fd, size_t size) {
  void *bits = fd < 0 || ftruncate(fd, size) ? MAP_FAILED
                                             : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (bits == MAP_FAILED) die("cannot open the ledger of the shares");
  madvise(bits, size, MADV_DONTFORK);
  return bits;
}

void ledger_open(struct reader *message) {
  char *path = take_string(message), *party = take_string(message), *turn = take_string(message), name[96];
  snprintf(self.party, sizeof self.party, "%s", party);
  snprintf(self.turn, sizeof self.turn, "%s", turn);
  denying = take_number(message);
  if ((ledger = open(path, O_PATH | O_CLOEXEC)) < 0 || umount2(path, MNT_DETACH))
    die("cannot hide the ledger");
  index_bits = map_bits(index_fd = openat(ledger, "index", O_RDWR | O_CREAT | O_CLOEXEC, 0600),
                        INDEX_BYTES + (ZONES + 1) * sizeof *zone_writers);
  zone_writers = (void *)(index_bits + INDEX_BYTES);
  changes_made = zone_writers + ZONES;
  own_zone_mark = hash(1, party, strlen(party));
  mkdirat(ledger, "live", 0700);
  snprintf(name, sizeof name, "live/%c-%s-%s", denying ? 'd' : 'w', self.party, self.turn);
  ledger_begin(false), ledger_lock();
  int live = openat(ledger, name, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  live_bits = map_bits(live, LIVE_BYTES);
  if (flock(live, LOCK_EX)) die("cannot lock the ledger"); /* held until the warden dies */
  ledger_end();
  walk_prepare();
  watching = true;
  free(path), free(party), free(turn);
}

/* A change and its mark happen under one lock, so no other turn sees the one without the other. */
void ledger_begin(bool changes) { lock_kind = changes ? LOCK_EX : LOCK_SH; }

void ledger_lock(void) {
  while (!locked && !(locked = flock(index_fd, lock_kind) == 0))
    if (errno != EINTR) die("cannot lock the ledger");
}

/* A reader may go without the lock, if no change began or was under way from first to last. */
uint64_t ledger_version(void) { return *changes_made; }

bool ledger_unchanged(uint64_t version) {
  __sync_synchronize(); /* a writer that begins after this sees the reader's live bit */
  return version % 2 == 0 && *changes_made == version;
}

void ledger_end(void) {
  /* Whoever holds the lock knows that no other change is under way, even if a warden died in one. */
  if (locked && *changes_made % 2) *changes_made = (*changes_made + 1) & ~1ull;
  if (locked) flock(index_fd, LOCK_UN);
  locked = false;
}

static uint64_t derived(uint64_t key, enum use use) { return hash(key, &use, sizeof use); }
static uint64_t name_key(const struct place *at) { return hash(at->parent_key, at->name, strlen(at->name)); }
bool may_have_marks(uint64_t key) { return index_bits[key / 8 % INDEX_BYTES] & 1 << key % 8; }
static void set_index(uint64_t key) { index_bits[key / 8 % INDEX_BYTES] |= 1 << key % 8; }
/* With no device in it, as that number can change at boot. */
static uint64_t inode_key(uint64_t inode) { return hash(2, &inode, sizeof inode); }
bool may_be_marked_inode(uint64_t inode) { return may_have_marks(inode_key(inode)); }

/* Also for a file that loses a name: a listing that is under way may yet give that name with this number. */
void mark_inode(const struct place *place) {
  if (place->key) set_index(inode_key(place->status.stx_ino));
}

static bool is_own(const struct author *author) { return !strcmp(author->party, self.party); }

static const char *key_name(uint64_t key) {
  static char name[17];
  snprintf(name, sizeof name, "%016llx", (unsigned long long)key);
  return name;
}

static int64_t nanoseconds(struct statx_timestamp time) { return time.tv_sec * 1000000000 + time.tv_nsec; }

static int64_t end_of(const struct author *author) {
  struct statx turn;
  return inspect(ledger, author->turn, &turn) == 0 && turn.stx_size ? nanoseconds(turn.stx_mtime) : INT64_MAX;
}

/* A turn that still runs may hold the file open, and write again. */
static void drop_replaced(struct marks *marks, bool spare_own) {
  size_t kept = 0;
  for (struct author *author = marks->authors; author < marks->authors + marks->count; author++)
    if (author->set_attribute || (spare_own && is_own(author)) || end_of(author) == INT64_MAX)
      marks->authors[kept++] = *author;
  marks->count = kept;
}

/* A write that came after every author's turn had ended is the owner's. No turn can set a ctime. */
static void load(uint64_t key, const struct statx *status, struct marks *marks) {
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

static void load_file(const struct place *place, struct marks *marks) {
  load(place->key, S_ISREG(place->status.stx_mode) ? &place->status : NULL, marks);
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
static void add_self(uint64_t key, struct marks *marks, enum change change) {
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

static bool report_others(const struct marks *marks, const struct place *place, enum sighting kind,
                          bool refused) {
  bool found = false;
  for (const struct author *author = marks->authors; author < marks->authors + marks->count; author++)
    if (!is_own(author)) sighted(kind, path_of(place), author->turn, refused), found = true;
  return found;
}

/* The caller is about to learn of this file, or that it is missing. */
int judge(const struct place *place, enum sighting kind) {
  struct marks marks;
  if (place->key) {
    load_file(place, &marks);
    /* A removed file's marks go with it, yet an O_PATH descriptor still leads there. */
    if (!place->status.stx_nlink && !marks.count && may_have_marks(place->key)) return -ENOENT;
    return report_others(&marks, place, kind, denying) && denying ? -EACCES : 0;
  }
  if (place->fd >= 0 || !place->parent_key) return 0;
  load(name_key(place), NULL, &marks);
  report_others(&marks, place, SAW_ABSENCE, false);
  return 0;
}

bool is_made_by_another(const struct place *place) {
  struct marks marks;
  load_file(place, &marks);
  for (const struct author *author = marks.authors; author < marks.authors + marks.count; author++)
    if (author->made_it) return !is_own(author);
  return false;
}

/* Whether this party made the file, and no other has changed it. */
bool is_made_here(const struct place *place) {
  struct marks marks;
  bool made = false;
  load_file(place, &marks);
  for (const struct author *author = marks.authors; author < marks.authors + marks.count; author++) {
    if (!is_own(author)) return false;
    made |= author->made_it;
  }
  return made;
}

void judge_listing(const struct place *folder) {
  struct marks marks;
  load(derived(folder->key, USE_REMOVED_FROM), NULL, &marks);
  report_others(&marks, folder, SAW_ABSENCE, false);
}

void mark(const struct place *place, enum change change) {
  struct marks marks;
  if (!place->key) return;
  load_file(place, &marks);
  if (change == CREATE) marks.count = 0;
  if (change == REPLACE) drop_replaced(&marks, true);
  mark_inode(place);
  add_self(place->key, &marks, change);
  check_watchers(place->parent_key, place);
}

/* The kernel grants a write lease only on a file that nothing else has open or mapped. */
static bool is_open_elsewhere(const struct place *place) {
  if (!S_ISREG(place->status.stx_mode)) return false;
  int fd = openat(own_fds, fd_name(place->fd), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  bool alone = fd >= 0 && fcntl(fd, F_SETLEASE, F_WRLCK) == 0;
  if (fd >= 0) close(fd);
  return !alone;
}

/* To remove one's own file leaves things as they were, as with a lock file. Any other removal shows. */
void mark_removal(const struct place *place, bool unlinked) {
  struct marks marks;
  struct statx after;
  if (!place->key) return;
  mark_inode(place);
  if (!is_made_here(place)) {
    load(name_key(place), NULL, &marks);
    add_self(name_key(place), &marks, CHANGE);
    check_watchers(place->parent_key, place);
    uint64_t key = derived(place->parent_key, USE_REMOVED_FROM);
    load(key, NULL, &marks);
    add_self(key, &marks, CHANGE);
  }
  bool gone = unlinked && inspect(place->fd, "", &after) == 0 && after.stx_nlink == 0;
  if (gone && S_ISREG(after.stx_mode) && !is_open_elsewhere(place)) forget_authors(place);
}

void forget_authors(const struct place *place) { unlinkat(ledger, key_name(place->key), 0); }

bool has_author(const struct place *place) {
  struct marks marks;
  if (!place->key) return false;
  load_file(place, &marks);
  return marks.count > 0;
}

/* This very turn: another of its party may still hold the file open. */
bool is_only_author(const struct place *place) {
  struct marks marks;
  load_file(place, &marks);
  return marks.count == 1 && !strcmp(marks.authors[0].turn, self.turn);
}

/* Whether this party made it, and not in the place of something that was removed or overwritten. */
bool took_free_name(const struct place *place) {
  struct marks removals;
  load(name_key(place), NULL, &removals);
  return !removals.count && is_made_here(place);
}

static const char *verified_name(const struct place *place, const unsigned char *digest) {
  return key_name(hash(name_key(place), digest, SHA256_BYTES));
}

/* To download a file again, over its verified copy, changes nothing. */
bool was_verified(const struct place *place, const unsigned char *digest) {
  return !faccessat(ledger, verified_name(place, digest), F_OK, 0);
}

void note_verified(const struct place *place, const unsigned char *digest) {
  mknodat(ledger, verified_name(place, digest), S_IFREG | 0600, 0);
}

static void set_live(uint64_t key) { live_bits[key / 8 % LIVE_BYTES] |= 1 << key % 8; }

static void take_zones(struct reader *message, struct zones *into) {
  for (uint32_t count = take_number(message); count--;) {
    if (into->count == MAX_ZONES) die("the shares are too many, or lie too deep");
    into->numbers[into->count++] = take_number(message) % ZONES;
  }
}

void ledger_add_share(struct reader *message, bool writable) {
  take_zones(message, &seen_zones);
  struct reader again = *message;
  take_zones(message, &shown_zones);
  if (writable) take_zones(&again, &written_zones);
}

/* Whether any read is innocent, wherever it leads. `deny` takes no such short cut. */
bool nothing_to_find(void) {
  if (denying) return false;
  for (size_t index = 0; index < seen_zones.count; index++) {
    uint64_t writer = zone_writers[seen_zones.numbers[index]];
    if (writer && writer != own_zone_mark) return false;
  }
  static bool announced;
  for (size_t index = 0; !announced && index < seen_zones.count; index++)
    set_live(derived(seen_zones.numbers[index], USE_UNCHECKED));
  return announced = true;
}

/* The ledger shares a volume with the store, and outlasts the turns. It must leave the store room. */
static bool has_room(void) {
  struct statfs disk;
  return !fstatfs(index_fd, &disk) && disk.f_bavail * disk.f_bsize >= SPARE_BYTES &&
         (!disk.f_files || disk.f_ffree >= SPARE_INODES);
}

/* Comes before each change in a share, so that other turns stop taking the short cut first. */
int prepare_change(void) {
  *changes_made |= 1;
  __sync_synchronize();
  if (marks_made >= MAX_MARKS || !has_room()) return -EDQUOT;
  if (first_change) return 0;
  for (size_t index = 0; index < written_zones.count; index++) {
    _Atomic uint64_t *writer = &zone_writers[written_zones.numbers[index]];
    *writer = !*writer || *writer == own_zone_mark ? own_zone_mark : UINT64_MAX;
  }
  struct timespec now;
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  first_change = now.tv_sec * 1000000000 + now.tv_nsec;
  return 0;
}

/* Reports each running turn of another party that has set this bit. Refuses if either side denies. */
static int meet(uint64_t key, const struct place *place, enum sighting kind, bool refusing) {
  DIR *live = fdopendir(openat(ledger, "live", O_RDONLY | O_CLOEXEC));
  if (!live) die("cannot read the ledger of the shares");
  int error = 0;
  for (struct dirent *entry; (entry = readdir(live));) {
    struct author other;
    char mode;
    unsigned char byte;
    if (sscanf(entry->d_name, "%c-%23[^-]-%37s", &mode, other.party, other.turn) != 3 || is_own(&other))
      continue;
    int fd = openat(dirfd(live), entry->d_name, O_RDONLY | O_CLOEXEC);
    if (fd < 0) continue;
    if (flock(fd, LOCK_SH | LOCK_NB) == 0) unlinkat(dirfd(live), entry->d_name, 0); /* its host crashed */
    else if (pread(fd, &byte, 1, key / 8 % LIVE_BYTES) == 1 && byte & 1 << key % 8) {
      bool refused = refusing || mode == 'd';
      sighted(kind, path_of(place), other.turn, refused);
      if (refused) error = -EACCES;
    }
    close(fd);
  }
  closedir(live);
  return error;
}

/* Nothing is known of what a turn opened by the short cut, so it may hold any file that was there. */
static void meet_unchecked(const struct place *place, enum sighting kind) {
  if (first_change && place->status.stx_mask & STATX_BTIME &&
      nanoseconds(place->status.stx_btime) >= first_change)
    return;
  for (size_t index = 0; index < shown_zones.count; index++)
    meet(derived(shown_zones.numbers[index], USE_UNCHECKED), place, kind, false);
}

/* Locks and pipes change nothing on disk, and work only while both turns run. */
int judge_meeting(const struct place *place, enum sighting kind, bool exclusive) {
  if (!place->key) return 0;
  int error = meet(derived(place->key, exclusive ? USE_SHARED : USE_EXCLUSIVE), place, kind, denying);
  if (error) return error;
  if (kind == SAW_PIPE) meet_unchecked(place, kind);
  set_live(derived(place->key, USE_SHARED));
  if (exclusive) set_live(derived(place->key, USE_EXCLUSIVE));
  return 0;
}

void note_reader(const struct place *place) {
  if (place->key) set_live(derived(place->key, USE_READING));
}

/* A reader that opened the file earlier, and holds it still, will see this write with no further call. */
int check_readers(const struct place *place) {
  if (!place->key || !is_open_elsewhere(place)) return 0;
  meet_unchecked(place, SAW_HELD_OPEN);
  int error = meet(derived(place->key, USE_READING), place, SAW_HELD_OPEN, false);
  struct marks marks;
  load_file(place, &marks);
  /* What a turn made was never opened from a listing, but may have the number of a file that was. */
  if (error || marks.born_in_turn) return error;
  uint64_t listed = listed_key(&place->status, place->status.stx_ino);
  return meet(derived(listed, USE_READING), place, SAW_HELD_OPEN, false);
}

/* An inotify watch on a folder tells of each name that changes there, with no further call. */
void note_watcher(const struct place *folder) {
  set_live(derived(folder->key, USE_WATCHING));
  set_index(derived(folder->key, USE_WATCHING));
}

void check_watchers(uint64_t folder_key, const struct place *place) {
  uint64_t key = derived(folder_key, USE_WATCHING);
  if (folder_key && may_have_marks(key)) meet(key, place, SAW_HELD_OPEN, false);
}
