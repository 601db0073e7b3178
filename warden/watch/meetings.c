/* What two turns can share only while both run: locks, pipes, open files and inotify watches. */
#include "ledger.h"

#include <dirent.h>
#include <sys/file.h>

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

/* The kernel grants a write lease only on a file that nothing else has open or mapped. */
bool is_open_elsewhere(const struct place *place) {
  if (!S_ISREG(place->status.stx_mode)) return false;
  int fd = openat(own_fds, fd_name(place->fd), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  bool alone = fd >= 0 && fcntl(fd, F_SETLEASE, F_WRLCK) == 0;
  if (fd >= 0) close(fd);
  return !alone;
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
