/* Follows a caller's path one name at a time, and ends with a descriptor. What is judged and what
 * is then acted on are the same file, whatever the caller's other threads do meanwhile. */
#include "watch.h"

#include <sys/sysmacros.h>

enum { MAX_MOUNTS = 1024, MAX_LINKS = 40, PROC_ROOT_INODE = 1 };

int own_fds = -1;
static uint64_t mounts[MAX_MOUNTS];
static size_t mount_count;
static struct stat proc;

void walk_prepare(void) {
  if ((own_fds = open("/proc/self/fd", O_PATH | O_CLOEXEC)) < 0 || fstat(own_fds, &proc))
    die("cannot open /proc");
}

/* The host checked a folder, and bubblewrap then mounted whatever its path led to. */
void confirm_share(const char *target, struct reader *message) {
  char *checked = take_string(message), mounted[48];
  struct stat status;
  if (stat(target, &status)) die("cannot find %s", target);
  sprintf(mounted, "%llu:%llu", (unsigned long long)status.st_dev, (unsigned long long)status.st_ino);
  errno = 0;
  if (strcmp(checked, mounted)) die("the folder of %s was replaced while the turn started", target);
  free(checked);
}

void watch_mounts_under(const char *target) {
  struct buffer table = {0};
  if (!read_proc(1, "mountinfo", &table, 1 << 24)) die("cannot list the mounts");
  size_t length = strlen(target);
  for (char *rest = table.data, *line; (line = strsep(&rest, "\n"));) {
    unsigned id;
    int at = 0;
    if (sscanf(line, "%u %*s %*s %*s %n", &id, &at) != 1 || strncmp(line + at, target, length)) continue;
    if (line[at + length] != ' ' && line[at + length] != '/') continue;
    if (mount_count == MAX_MOUNTS) die("the shares hold over %d mounts", MAX_MOUNTS);
    mounts[mount_count++] = id;
  }
  release(&table);
}

/* Inode numbers are reused, so the birth time is part of a file's identity. */
uint64_t key_of(const struct statx *status) {
  for (size_t index = 0; index < mount_count; index++) {
    if (mounts[index] != status->stx_mnt_id) continue;
    bool born = status->stx_mask & STATX_BTIME;
    uint64_t identity[] = {status->stx_ino, born ? (uint64_t)status->stx_btime.tv_sec : status->stx_dev_major,
                           born ? status->stx_btime.tv_nsec : status->stx_dev_minor};
    return hash(1, identity, sizeof identity) | 1ull << 63;
  }
  return 0;
}

/* Stands for a file that was opened straight from a listing, which gives no birth time. */
uint64_t listed_key(const struct statx *on_device, uint64_t inode) {
  uint64_t identity[] = {inode, on_device->stx_dev_major, on_device->stx_dev_minor};
  return hash(2, identity, sizeof identity) | 1ull << 63;
}

int inspect(int directory, const char *name, struct statx *status) {
  return statx(directory, name, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW,
               STATX_BASIC_STATS | STATX_BTIME | STATX_MNT_ID, status);
}

const char *fd_path(int fd) {
  static char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
  return path;
}

const char *fd_name(int fd) { return fd_path(fd) + strlen("/proc/self/fd/"); }

const char *path_of(const struct place *place) {
  static char path[PATH_MAX + NAME_MAX + 2];
  ssize_t length = readlinkat(own_fds, fd_name(place->fd < 0 ? place->parent : place->fd), path, PATH_MAX);
  if (length < 0) return "(a path too long to name)";
  sprintf(path + length, "%s%s", place->fd < 0 ? "/" : "", place->fd < 0 ? place->name : "");
  return path;
}

bool is_on_proc(const struct statx *status) {
  return makedev(status->stx_dev_major, status->stx_dev_minor) == proc.st_dev;
}

static void drop_file(struct place *place) {
  if (place->fd >= 0 && S_ISSOCK(place->status.stx_mode)) close_socket(place->fd);
  else if (place->fd >= 0) close(place->fd);
}

/* Takes `fd` as the place's file. The kernel would let the warden into its own /proc entry and into
 * any process's memory, so it must not go there for a caller. */
int arrive(struct place *place, int fd) {
  int error = errno;
  drop_file(place);
  place->fd = fd;
  place->key = 0;
  if (fd < 0) return -error;
  if (inspect(fd, "", &place->status)) return -errno;
  if ((place->key = key_of(&place->status))) ledger_lock();
  if (!is_on_proc(&place->status)) return 0;
  const char *path = path_of(place);
  bool allowed = !strncmp(path, "/proc", 5) && strncmp(path, "/proc/1/", 8) && strcmp(basename(path), "mem");
  return allowed ? 0 : -EACCES;
}

void leave(struct place *place) {
  drop_file(place);
  if (place->parent >= 0) close(place->parent);
  *place = NOWHERE;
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

static int open_root(void) { return open("/", O_PATH | O_CLOEXEC); }

/* Returns 0 when all but the last name exist. Each name on the way is judged; the last only if it
 * is the cause of an error. */
int walk(pid_t tid, int directory, const char *path, bool follow, struct place *place) {
  char rest[2 * PATH_MAX], text[PATH_MAX];
  char *at = strcpy(rest + sizeof rest - strlen(path) - 1, path);
  int error = restart(place, *at == '/' ? open_root() : caller_fd(tid, directory));

  for (int links = 0; !error && *(at += strspn(at, "/"));) {
    size_t length = strcspn(at, "/");
    if ((error = judge(place, SAW_LOOK))) break;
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
    if ((error = judge(place, SAW_LOOK))) break;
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
  return judge(place, SAW_LOOK), -ENOTDIR;
}
