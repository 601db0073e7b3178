/* A file, or a free name, that the warden holds by descriptor. */
#include "calls.h"

#include <sys/sysmacros.h>

int own_fds = -1;
static struct stat proc;

void open_own_fds(void) {
  if ((own_fds = open("/proc/self/fd", O_PATH | O_CLOEXEC)) < 0 || fstat(own_fds, &proc))
    die("cannot open /proc");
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

void drop_file(struct place *place) {
  if (place->fd >= 0 && S_ISSOCK(place->status.stx_mode)) close_socket(place->fd);
  else if (place->fd >= 0) close(place->fd);
}

void leave(struct place *place) {
  drop_file(place);
  if (place->parent >= 0) close(place->parent);
  *place = NOWHERE;
}
