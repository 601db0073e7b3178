/* To start a program in a share is to read it. */
#include "watch.h"

static int judge_and_end(struct place *place, int error) {
  if (!error) error = judge(place, SAW_READ);
  leave(place);
  ledger_end();
  flush_sightings(false);
  return error;
}

/* An O_PATH descriptor of a program that the caller wants to start, or -1 with errno set. In a watched
 * turn the path must not lead to the warden's own descriptors, where it would find the ledger. */
int open_watched_program(pid_t tid, int directory, const char *path) {
  struct place place = NOWHERE;
  ledger_begin(false);
  int error = walk(tid, directory, path, true, &place);
  int fd = error || place.fd < 0 ? -1 : openat(own_fds, fd_name(place.fd), O_PATH | O_CLOEXEC);
  if (!(error = judge_and_end(&place, error)) && fd >= 0) return fd;
  if (fd >= 0) close(fd);
  return errno = error ? -error : ENOENT, -1;
}

/* The kernel itself opens a program and its loader. This judges both before their first instruction. */
bool may_run_mapped(pid_t pid) {
  struct buffer maps = {0};
  bool allowed = read_proc(pid, "maps", &maps, 1 << 20);
  for (char *rest = maps.data, *line; allowed && (line = strsep(&rest, "\n"));) {
    unsigned long long inode;
    int at = 0;
    if (sscanf(line, "%*s %*s %*s %*s %llu %n", &inode, &at) != 1 || strncmp(line + at, "/shares/", 8))
      continue;
    struct place place = NOWHERE;
    ledger_begin(false);
    int error = arrive(&place, open(line + at, O_PATH | O_NOFOLLOW | O_CLOEXEC));
    allowed = !judge_and_end(&place, error ? error : place.status.stx_ino != inode);
  }
  release(&maps);
  return allowed;
}
