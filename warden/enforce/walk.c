/* Follows a caller's path one name at a time, and ends with a descriptor. What is judged and what
 * is then acted on are the same file, whatever the caller's other threads do meanwhile. */
#include "watcher.h"

enum { MAX_LINKS = 40, PROC_ROOT_INODE = 1 };

/* Takes `fd` as the place's file. The kernel would let the warden into its own /proc entry and into
 * any process's memory, so it must not go there for a caller. */
int arrive(struct place *place, int fd) {
  int error = errno;
  drop_file(place);
  place->fd = fd;
  place->key = 0;
  if (fd < 0) return -error;
  if (inspect(fd, "", &place->status)) return -errno;
  if (watcher) place->key = watcher->identify(&place->status);
  if (!is_on_proc(&place->status)) return 0;
  const char *path = path_of(place);
  bool allowed = !strncmp(path, "/proc", 5) && strncmp(path, "/proc/1/", 8) && strcmp(basename(path), "mem");
  return allowed ? 0 : -EACCES;
}

static bool is_in_proc_root(const struct place *place) {
  struct statx parent;
  return inspect(place->parent, "", &parent) == 0 && parent.stx_ino == PROC_ROOT_INODE;
}

/* A link's target as the caller would read it. */
ssize_t link_text(pid_t tid, const struct place *place, char text[PATH_MAX]) {
  if (is_on_proc(&place->status) && !strcmp(place->name, "self")) return sprintf(text, "%d", process_of(tid));
  if (is_on_proc(&place->status) && !strcmp(place->name, "thread-self"))
    return sprintf(text, "%d/task/%d", process_of(tid), tid);
  ssize_t length = readlinkat(place->fd, "", text, PATH_MAX - 1);
  return length < 0 ? -errno : length;
}

static int restart(struct place *place, int fd) {
  int error = arrive(place, fd);
  if (place->parent >= 0) close(place->parent);
  place->parent = -1;
  place->parent_key = 0;
  return error;
}

static int pass(const struct place *place) { return watcher ? watcher->judge_name(place) : 0; }

static int open_root(void) { return open("/", O_PATH | O_CLOEXEC); }

/* Returns 0 when all but the last name exist. The watcher judges each name on the way; the last
 * only if it is the cause of an error. */
int walk(pid_t tid, int directory, const char *path, bool follow, struct place *place) {
  char rest[2 * PATH_MAX], text[PATH_MAX];
  char *at = strcpy(rest + sizeof rest - strlen(path) - 1, path);
  int error = restart(place, *at == '/' ? open_root() : caller_fd(tid, directory));

  for (int links = 0; !error && *(at += strspn(at, "/"));) {
    size_t length = strcspn(at, "/");
    if ((error = pass(place))) break;
    if (place->fd < 0) return -ENOENT;
    if (!S_ISDIR(place->status.stx_mode)) return -ENOTDIR;
    if (length > NAME_MAX) return -ENAMETOOLONG;
    if (place->parent >= 0) close(place->parent);
    place->parent = place->fd, place->parent_key = place->key, place->fd = -1;
    *(char *)mempcpy(place->name, at, length) = '\0';
    at += length;
    place->must_be_folder = *at == '/';
    error = arrive(place, openat(place->parent, place->name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
    if (error == -ENOENT && place->fd < 0) error = 0;
    if (error || place->fd < 0 || !S_ISLNK(place->status.stx_mode) || (!follow && !*at)) continue;

    if (++links > MAX_LINKS) return -ELOOP;
    if ((error = pass(place))) break;
    if (is_on_proc(&place->status) && !is_in_proc_root(place)) { /* leads to an open file, not to a path */
      error = restart(place, openat(place->parent, place->name, O_PATH | O_CLOEXEC));
      continue;
    }
    ssize_t count = link_text(tid, place, text);
    if (count <= 0 || count > at - rest) return count < 0 ? count : -ENAMETOOLONG;
    at = memcpy(at - count, text, count);
    error = restart(place, *at == '/' ? open_root() : fcntl(place->parent, F_DUPFD_CLOEXEC, 0));
  }
  if (error || !place->must_be_folder || place->fd < 0 || S_ISDIR(place->status.stx_mode)) return error;
  return pass(place), -ENOTDIR;
}
