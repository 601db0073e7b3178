/* Makes the file calls that change nothing. */
#include "file_call.h"

#include <sys/xattr.h>

/* The warden's uid 0 is the agent's AGENT_ID. */
static uint32_t shown(uint32_t id) { return id ? id : AGENT_ID; }

static long list(struct call *call) {
  size_t size = (unsigned)call->rest[1] < sizeof scratch ? (unsigned)call->rest[1] : sizeof scratch;
  long length = list_folder(&call->place, call->shape->number, scratch, size);
  return length <= 0 ? length : give(call, call->rest[0], scratch, length, length);
}

/* The kernel spells the path of an open file with the names that it has now, whoever chose them. */
static int judge_names(pid_t tid, const char *path) {
  if (strncmp(path, "/shares/", 8)) return 0;
  struct place named = NOWHERE;
  int error = walk(tid, AT_FDCWD, path, false, &named);
  if (!error) error = judge(&named, SAW_LOOK);
  leave(&named);
  return error == -EACCES && denying ? error : 0;
}

static long tell_folder(struct call *call) {
  char text[PATH_MAX];
  if (!call->place.status.stx_nlink) return -ENOENT;
  long length = checked(readlinkat(own_fds, fd_name(call->place.fd), text, sizeof text - 1));
  if (length < 0) return length;
  text[length++] = '\0';
  int error = judge_names(call->tid, text);
  if (error) return error;
  return (size_t)length > call->rest[1] ? -ERANGE : give(call, call->rest[0], text, length, length);
}

static long tell_link(struct call *call) {
  char text[PATH_MAX];
  int room = call->rest[1];
  if (!S_ISLNK(call->place.status.stx_mode) || room <= 0) return -EINVAL;
  long length = link_text(call->tid, &call->place, text);
  if (length < 0) return length;
  text[length] = '\0';
  int error = is_on_proc(&call->place.status) ? judge_names(call->tid, text) : 0;
  if (length > room) length = room;
  return error ? error : give(call, call->rest[0], text, length, length);
}

long look(struct call *call) {
  struct place *place = &call->place;
  const __u64 *rest = call->rest;
  char text[PATH_MAX];
  long length;
  switch (call->shape->operation) {
    case STAT: {
      struct stat status;
      if (fstat(place->fd, &status)) return -errno;
      status.st_uid = shown(status.st_uid), status.st_gid = shown(status.st_gid);
      return give(call, rest[0], &status, sizeof status, 0);
    }
    case STATX:
      place->status.stx_uid = shown(place->status.stx_uid),
      place->status.stx_gid = shown(place->status.stx_gid);
      return give(call, rest[1], &place->status, sizeof place->status, 0);
    case ACCESS:
      return checked(syscall(SYS_faccessat2, place->fd, "", (int)rest[0], AT_EMPTY_PATH | AT_EACCESS));
    case READLINK:
      return tell_link(call);
    case GETCWD:
      return tell_folder(call);
    case GET_XATTR:
      if ((length = take_path(call->tid, *rest++, text))) return length;
      length = checked(getxattr(fd_path(place->fd), text, scratch, sizeof scratch));
      break;
    case LIST_XATTR:
      length = checked(listxattr(fd_path(place->fd), scratch, sizeof scratch));
      break;
    default:
      return list(call);
  }
  if (length < 0 || rest[1] == 0) return length;
  return (size_t)length > rest[1] ? -ERANGE : give(call, rest[0], scratch, length, length);
}
