/* Binds or connects a caller's socket for it, so that no other thread can change the address. */
#include "calls.h"

#include <stddef.h>

bool has_path(const struct address *address) {
  return address->any.sa_family == AF_UNIX && address->local.sun_path[0];
}

/* A full backlog would block the warden, so a timer cuts the wait short. */
long on_socket(pid_t tid, int number, int call, const struct address *address) {
  int fd = caller_fd(tid, number);
  if (fd < 0) return -EBADF;
  set_alarm(50000);
  long result = syscall(call, fd, &address->any, address->length) ? -errno : 0;
  close(fd);
  set_alarm(0);
  return result == -EINTR ? -ETIMEDOUT : result;
}

/* For a descriptor's path, or a part of the path that was there, so it fits. */
void set_path(struct address *address, const char *path) {
  strcpy(address->bytes + offsetof(struct sockaddr_un, sun_path), path);
  address->length = offsetof(struct sockaddr_un, sun_path) + strlen(path);
}

/* To bind a path makes a file, and that may be in a share. `place` is where the path leads. */
long bind_path(pid_t tid, int number, struct address *address, const struct place *place) {
  char given[sizeof address->bytes];
  strcpy(given, address->local.sun_path);
  if (place->fd >= 0) return -EADDRINUSE;
  /* An `own` share. Two turns could pass a descriptor there, which the receiver's warden would not know. */
  if (!place->parent_key && (*path_of(place) != '/' || !strncmp(path_of(place), "/shares/", 8)))
    return -EACCES;
  /* A path with no link in it means the same to the warden, and keeps its name. Not so in a share, where
   * another turn could put in a link to the warden's descriptors meanwhile. */
  if (!strncmp(given, "/shares/", 8) || strcmp(given, path_of(place))) set_path(address, place->name);
  adopt_umask(tid);
  if (fchdir(place->parent)) return -errno;
  long result = on_socket(tid, number, SYS_bind, address);
  if (chdir("/")) die("cannot leave a folder");
  return result;
}

/* In a turn with no watcher. The filter reports a bind only if the turn can write to a share. */
long reach_unwatched(pid_t tid, int call, int number, struct address *address) {
  if (call != SYS_bind) return CONTINUE;
  if (!has_path(address)) return on_socket(tid, number, call, address);
  if (own_fds < 0) open_own_fds();
  struct place place = NOWHERE;
  long result = walk(tid, AT_FDCWD, address->local.sun_path, false, &place);
  if (!result) result = bind_path(tid, number, address, &place);
  leave(&place);
  return result;
}
