/* The file calls of a turn that mounts a watched share.
 *
 * To read a path and let the call continue can be raced: another thread may rewrite the path or swap
 * a descriptor. So the warden, which has the caller's uid and mounts, makes the call itself, also
 * when it leads outside the shares. A call continues only when the warden cannot make it for another
 * process, when it is an fstat, or when it changes nothing and no other party has ever written to
 * this turn's shares. */
#include "watch.h"

#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <sys/xattr.h>

enum operation {
  /* These change nothing. */
  STAT,
  STATX,
  ACCESS,
  READLINK,
  GETCWD,
  GET_XATTR,
  LIST_XATTR,
  LIST,
  PEEK,
  /* These may, or leave a note for other turns. */
  OPEN,
  CREAT,
  FLOCK,
  FCNTL,
  WATCH,
  MKDIR,
  MKNOD,
  SYMLINK,
  UNLINK,
  RENAME,
  LINK,
  CHMOD,
  CHOWN,
  TRUNCATE,
  UTIMENS,
  UTIMES,
  UTIME,
  SET_XATTR,
  REMOVE_XATTR,
};

/* Which argument holds what. The operation's own arguments start at `rest`. */
enum { NONE = -1, NOFOLLOW = AT_SYMLINK_NOFOLLOW, SHORT_PATH = 256 };
static const struct shape {
  int number, operation, directory, path, rest, flags, fixed_flags;
} SHAPES[] = {
    {SYS_openat, OPEN, 0, 1, 2, NONE, 0},
    {SYS_newfstatat, STAT, 0, 1, 2, 3, 0},
    {SYS_statx, STATX, 0, 1, 3, 2, 0},
    {SYS_getdents64, LIST, 0, NONE, 1, NONE, 0},
    {SYS_faccessat, ACCESS, 0, 1, 2, NONE, 0},
    {SYS_faccessat2, ACCESS, 0, 1, 2, 3, 0},
    {SYS_readlinkat, READLINK, 0, 1, 2, NONE, NOFOLLOW | AT_EMPTY_PATH},
    {SYS_getxattr, GET_XATTR, NONE, 0, 1, NONE, 0},
    {SYS_lgetxattr, GET_XATTR, NONE, 0, 1, NONE, NOFOLLOW},
    {SYS_fgetxattr, GET_XATTR, 0, NONE, 1, NONE, 0},
    {SYS_listxattr, LIST_XATTR, NONE, 0, 1, NONE, 0},
    {SYS_llistxattr, LIST_XATTR, NONE, 0, 1, NONE, NOFOLLOW},
    {SYS_flistxattr, LIST_XATTR, 0, NONE, 1, NONE, 0},
    {SYS_chdir, PEEK, NONE, 0, 1, NONE, 0},
    {SYS_statfs, PEEK, NONE, 0, 1, NONE, 0},
    {SYS_getcwd, GETCWD, NONE, NONE, 0, NONE, 0},
    {SYS_inotify_add_watch, WATCH, NONE, 1, 2, NONE, 0},
    {SYS_flock, FLOCK, 0, NONE, 1, NONE, 0},
    {SYS_fcntl, FCNTL, 0, NONE, 1, NONE, 0},
    {SYS_mkdirat, MKDIR, 0, 1, 2, NONE, NOFOLLOW},
    {SYS_mknodat, MKNOD, 0, 1, 2, NONE, NOFOLLOW},
    {SYS_symlinkat, SYMLINK, 1, 2, 0, NONE, NOFOLLOW},
    {SYS_unlinkat, UNLINK, 0, 1, 2, 2, NOFOLLOW},
    {SYS_renameat, RENAME, 0, 1, 2, NONE, NOFOLLOW},
    {SYS_renameat2, RENAME, 0, 1, 2, NONE, NOFOLLOW},
    {SYS_linkat, LINK, 0, 1, 2, 4, NOFOLLOW},
    {SYS_fchmod, CHMOD, 0, NONE, 1, NONE, 0},
    {SYS_fchmodat, CHMOD, 0, 1, 2, NONE, 0},
    {FCHMODAT2, CHMOD, 0, 1, 2, 3, 0},
    {SYS_fchown, CHOWN, 0, NONE, 1, NONE, 0},
    {SYS_fchownat, CHOWN, 0, 1, 2, 4, 0},
    {SYS_truncate, TRUNCATE, NONE, 0, 1, NONE, 0},
    {SYS_utimensat, UTIMENS, 0, 1, 2, 3, 0},
    {SYS_setxattr, SET_XATTR, NONE, 0, 1, NONE, 0},
    {SYS_lsetxattr, SET_XATTR, NONE, 0, 1, NONE, NOFOLLOW},
    {SYS_fsetxattr, SET_XATTR, 0, NONE, 1, NONE, 0},
    {SYS_removexattr, REMOVE_XATTR, NONE, 0, 1, NONE, 0},
    {SYS_lremovexattr, REMOVE_XATTR, NONE, 0, 1, NONE, NOFOLLOW},
    {SYS_fremovexattr, REMOVE_XATTR, 0, NONE, 1, NONE, 0},
#ifdef SYS_open /* x86-64 keeps the older spellings */
    {SYS_open, OPEN, NONE, 0, 1, NONE, 0},
    {SYS_creat, CREAT, NONE, 0, 1, NONE, 0},
    {SYS_stat, STAT, NONE, 0, 1, NONE, 0},
    {SYS_lstat, STAT, NONE, 0, 1, NONE, NOFOLLOW},
    {SYS_getdents, LIST, 0, NONE, 1, NONE, 0},
    {SYS_access, ACCESS, NONE, 0, 1, NONE, 0},
    {SYS_readlink, READLINK, NONE, 0, 1, NONE, NOFOLLOW},
    {SYS_mkdir, MKDIR, NONE, 0, 1, NONE, NOFOLLOW},
    {SYS_mknod, MKNOD, NONE, 0, 1, NONE, NOFOLLOW},
    {SYS_symlink, SYMLINK, NONE, 1, 0, NONE, NOFOLLOW},
    {SYS_unlink, UNLINK, NONE, 0, 1, NONE, NOFOLLOW},
    {SYS_rmdir, UNLINK, NONE, 0, 1, NONE, NOFOLLOW | AT_REMOVEDIR},
    {SYS_rename, RENAME, NONE, 0, 1, NONE, NOFOLLOW},
    {SYS_link, LINK, NONE, 0, 1, NONE, NOFOLLOW},
    {SYS_chmod, CHMOD, NONE, 0, 1, NONE, 0},
    {SYS_chown, CHOWN, NONE, 0, 1, NONE, 0},
    {SYS_lchown, CHOWN, NONE, 0, 1, NONE, NOFOLLOW},
    {SYS_utime, UTIME, NONE, 0, 1, NONE, 0},
    {SYS_utimes, UTIMES, NONE, 0, 1, NONE, 0},
    {SYS_futimesat, UTIMES, 0, 1, 2, NONE, 0},
#endif
};
enum { SHAPE_COUNT = sizeof SHAPES / sizeof *SHAPES };

struct call {
  int notify, flags;
  const struct seccomp_notif *request;
  const struct shape *shape;
  pid_t tid;
  const __u64 *rest;
  struct place place, target;
};

static _Alignas(8) char scratch[1 << 16];

size_t file_calls(int *numbers) {
  for (size_t index = 0; index < SHAPE_COUNT; index++) numbers[index] = SHAPES[index].number;
  return SHAPE_COUNT;
}

static const struct shape *shape_of(int number) {
  for (const struct shape *shape = SHAPES; shape < SHAPES + SHAPE_COUNT; shape++)
    if (shape->number == number) return shape;
  return NULL;
}

static bool may_change(const struct shape *shape, const struct seccomp_data *call) {
  if (shape->operation != OPEN) return shape->operation > OPEN;
  int flags = call->args[shape->rest];
  return !(flags & O_PATH) && flags & (O_ACCMODE | O_CREAT | O_TRUNC);
}

/* Whether the call may continue unread. Only registers decide, and no thread can rewrite those. */
bool is_innocent(const struct seccomp_data *call) {
  const struct shape *shape = shape_of(call->nr);
  return shape && !may_change(shape, call) && nothing_to_find();
}

static long checked(long result) { return result < 0 ? -errno : result; }

static int take_path(pid_t tid, uint64_t address, char path[PATH_MAX]) {
  static struct buffer text;
  /* Most paths are short, and to copy a whole page takes time. */
  if (read_memory(tid, address, path, SHORT_PATH) && memchr(path, '\0', SHORT_PATH)) return 0;
  text.length = 0;
  if (!read_string(tid, address, &text, PATH_MAX)) return errno == E2BIG ? -ENAMETOOLONG : -errno;
  memcpy(path, text.data, text.length);
  return 0;
}

static int find(pid_t tid, int directory, uint64_t address, int flags, struct place *place) {
  char path[PATH_MAX] = "";
  int error = address || !(flags & AT_EMPTY_PATH) ? take_path(tid, address, path) : 0;
  if (!error && !*path && !(flags & AT_EMPTY_PATH)) return -ENOENT;
  return error ? error : walk(tid, directory, path, !(flags & NOFOLLOW), place);
}

/* If the caller has gone, its id may now be that of a program that another of its threads started.
 * That program is still held by exec.c, and must not run on memory that was written to. */
static long give(const struct call *call, uint64_t address, const void *data, size_t length, long result) {
  struct iovec local = {(void *)data, length}, remote = {(void *)(uintptr_t)address, length};
  bool whole = process_vm_writev(call->tid, &local, 1, &remote, 1, 0) == (ssize_t)length;
  if (ioctl(call->notify, SECCOMP_IOCTL_NOTIF_ID_VALID, &call->request->id))
    syscall(SYS_tgkill, call->tid, call->tid, SIGKILL);
  return whole ? result : -EFAULT;
}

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

static long look(struct call *call) {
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

/* A lock belongs to the process that takes it, so the call continues. */
static long lock(struct call *call) {
  struct flock range = {.l_type = F_WRLCK};
  int command = call->rest[0];
  forget_listings();
  if (call->shape->operation == FLOCK)
    range.l_type = command & LOCK_UN ? F_UNLCK : command & LOCK_SH ? F_RDLCK : F_WRLCK;
  else if (command != F_SETLEASE) read_memory(call->tid, call->rest[1], &range, sizeof range);
  if (range.l_type == F_UNLCK) return CONTINUE;
  int error = judge_meeting(&call->place, SAW_LOCK, range.l_type != F_RDLCK);
  return error ? error : CONTINUE;
}

static long watch(struct call *call) {
  const struct place *place = &call->place;
  if (place->key && S_ISDIR(place->status.stx_mode)) {
    if (denying) return -EACCES;
    note_watcher(place);
  }
  int events = caller_fd(call->tid, call->request->data.args[0]);
  if (events < 0) return -EBADF;
  long result = checked(inotify_add_watch(events, fd_path(place->fd), call->rest[0] & ~IN_DONT_FOLLOW));
  close_socket(events);
  return result;
}

static long make(struct call *call) {
  struct place *place = &call->place;
  char text[PATH_MAX];
  long result;
  adopt_umask(call->tid);
  if (call->shape->operation == MKDIR) result = checked(mkdirat(place->parent, place->name, call->rest[0]));
  else if (call->shape->operation == MKNOD)
    result = checked(mknodat(place->parent, place->name, call->rest[0], (unsigned)call->rest[1]));
  else if (!(result = take_path(call->tid, call->rest[0], text)))
    result = checked(symlinkat(text, place->parent, place->name));
  return result ? result : created(place);
}

/* A new name says as much as a new file, so the file gains this party as an author. */
static long move(struct call *call) {
  struct place *from = &call->place, *to = &call->target;
  bool relative = call->shape->directory != NONE, links = call->shape->operation == LINK;
  unsigned flags = call->shape->number == SYS_renameat2 ? call->rest[2] : 0;
  int error = find(call->tid, relative ? (int)call->rest[0] : AT_FDCWD, call->rest[relative], NOFOLLOW, to);
  bool plain = to->fd < 0 || (S_ISREG(to->status.stx_mode) && to->status.stx_nlink == 1);
  bool blind = !links && !flags && plain; /* it succeeds whether or not the name was taken */
  if (error || (!blind && (error = judge(to, SAW_LOOK)))) return error;
  if (to->parent < 0 || (!links && from->parent < 0)) return -EBUSY;
  if (flags & RENAME_WHITEOUT) return -EPERM;
  if (to->must_be_folder && !S_ISDIR(from->status.stx_mode)) return -ENOTDIR;

  char old[PATH_MAX + NAME_MAX + 2];
  strcpy(old, from->key ? path_of(from) : "");
  /* To remove a file that took another's name is to remove that name, and must show. */
  bool takes_over = to->key && (!is_made_here(to) || flags & RENAME_EXCHANGE);
  if (links ? linkat(own_fds, fd_name(from->fd), to->parent, to->name, AT_SYMLINK_FOLLOW)
            : syscall(SYS_renameat2, from->parent, from->name, to->parent, to->name, flags)) {
    error = -errno;
    if (blind && error != -EROFS && error != -EXDEV)
      judge(to, SAW_LOOK); /* a free name might not have failed */
    return error;
  }
  if (!from->key) return 0;
  mark_inode(to);
  if (!links) mark_removal(from, false), sighted(SAW_REMOVAL, old, "", false);
  mark(from, takes_over ? TAKE_OVER : CHANGE);
  if (flags & RENAME_EXCHANGE) mark(to, TAKE_OVER);
  if (to->parent_key != from->parent_key) check_watchers(to->parent_key, from);
  if (!links && S_ISREG(from->status.stx_mode)) sighted(SAW_WRITE, path_of(from), "", false);
  return 0;
}

static long remove_name(struct call *call) {
  struct place *place = &call->place;
  char old[PATH_MAX + NAME_MAX + 2];
  if (place->parent < 0) return -EBUSY;
  strcpy(old, place->key ? path_of(place) : "");
  if (unlinkat(place->parent, place->name, call->flags & AT_REMOVEDIR)) return -errno;
  if (place->key) mark_removal(place, true), sighted(SAW_REMOVAL, old, "", false);
  return 0;
}

static long set_times(struct call *call) {
  int operation = call->shape->operation;
  struct timespec times[2]; /* a timeval has the same layout */
  if (call->rest[0] && !read_memory(call->tid, call->rest[0], times, sizeof times >> (operation == UTIME)))
    return -EFAULT;
  if (operation == UTIME) times[1] = (struct timespec){times[0].tv_nsec, 0}, times[0].tv_nsec = 0;
  for (int index = 0; operation == UTIMES && index < 2; index++)
    times[index].tv_nsec = (unsigned long)times[index].tv_nsec * 1000;
  return checked(utimensat(call->place.fd, "", call->rest[0] ? times : NULL, AT_EMPTY_PATH));
}

static long alter(struct call *call) {
  const struct place *place = &call->place;
  const __u64 *rest = call->rest;
  char name[PATH_MAX];
  int error;
  switch (call->shape->operation) {
    case CHMOD:
      return S_ISLNK(place->status.stx_mode) ? -EOPNOTSUPP : checked(chmod(fd_path(place->fd), rest[0]));
    case CHOWN:
      for (int index = 0; index < 2; index++)
        if ((int)rest[index] != -1 && (int)rest[index] != AGENT_ID) return -EINVAL;
      return checked(
          fchownat(place->fd, "", (int)rest[0] < 0 ? -1 : 0, (int)rest[1] < 0 ? -1 : 0, AT_EMPTY_PATH));
    case TRUNCATE: {
      if (!S_ISREG(place->status.stx_mode)) return S_ISDIR(place->status.stx_mode) ? -EISDIR : -EINVAL;
      int fd = open(fd_path(place->fd), O_WRONLY | O_NONBLOCK | O_CLOEXEC); /* a lease must not block */
      if (fd < 0) return -errno;
      error = checked(ftruncate(fd, rest[0]));
      return close(fd), error;
    }
    case SET_XATTR:
    case REMOVE_XATTR:
      if ((error = take_path(call->tid, rest[0], name))) return error;
      /* The warden could set file capabilities, which the agent must not. */
      if (strncmp(name, "user.", 5)) return -EOPNOTSUPP;
      if (call->shape->operation == REMOVE_XATTR) return checked(removexattr(fd_path(place->fd), name));
      if (rest[2] > sizeof scratch) return -E2BIG;
      if (!read_memory(call->tid, rest[1], scratch, rest[2])) return -EFAULT;
      return checked(setxattr(fd_path(place->fd), name, scratch, rest[2], rest[3]));
    default:
      return set_times(call);
  }
}

/* Some C libraries spell fstat, which is not watched, as a call with an empty path. To race this gains
 * no more than to race an O_PATH open. */
static bool is_fstat(pid_t tid, int directory, uint64_t path, int flags) {
  char first = '\0';
  return flags & AT_EMPTY_PATH && directory >= 0 && (!path || read_memory(tid, path, &first, 1)) && !first;
}

static bool is_read_only(const struct place *place) {
  struct statvfs disk;
  return !fstatvfs(place->fd, &disk) && disk.f_flag & ST_RDONLY;
}

static long perform(struct call *call) {
  const struct shape *shape = call->shape;
  const __u64 *args = call->request->data.args;
  struct place *place = &call->place;
  int operation = shape->operation, open_flags = 0, flags = call->flags;
  if (operation == OPEN || operation == CREAT) {
    open_flags = operation == CREAT ? O_CREAT | O_WRONLY | O_TRUNC : (int)call->rest[0];
    if (open_flags & O_NOFOLLOW || (open_flags & O_CREAT && open_flags & O_EXCL)) flags |= NOFOLLOW;
    if (open_flags & O_PATH)
      operation = PEEK; /* such a descriptor cannot be handed over, and reads nothing */
  }
  if (operation == WATCH && call->rest[0] & IN_DONT_FOLLOW) flags |= NOFOLLOW;
  if (operation == LINK && flags & AT_SYMLINK_FOLLOW) flags &= ~NOFOLLOW;
  uint64_t path = shape->path == NONE ? 0 : args[shape->path];
  bool sets_times = operation == UTIMENS || operation == UTIMES;
  if (shape->path == NONE || (sets_times && !path && shape->directory != NONE)) flags |= AT_EMPTY_PATH;
  bool changes = may_change(shape, &call->request->data);

  int directory = shape->directory == NONE ? AT_FDCWD : (int)args[shape->directory];
  if ((operation == STAT || operation == STATX) && is_fstat(call->tid, directory, path, flags))
    return CONTINUE;
  char name[PATH_MAX];
  long result;
  if (operation == OPEN && !changes && !(open_flags & O_DIRECTORY) && !take_path(call->tid, path, name) &&
      open_unmarked(call->notify, call->request, directory, name, open_flags, &result))
    return result;

  ledger_begin(changes);
  int error = find(call->tid, directory, path, flags, place);
  if (error) return error;
  if (operation == FLOCK || operation == FCNTL) return lock(call);
  if (changes && operation != WATCH && (place->key || place->parent_key) && (error = prepare_change()))
    return error;
  if (operation == OPEN || operation == CREAT)
    return open_for(call->notify, call->request, place, open_flags, call->rest[operation == OPEN] & 01777);

  bool makes = operation == MKDIR || operation == MKNOD || operation == SYMLINK;
  if (makes && place->fd < 0) return judge(place, SAW_LOOK), make(call);
  if ((error = judge(place, SAW_LOOK))) return error;
  if (place->fd < 0) return -ENOENT;
  if (makes) return -EEXIST;
  if (operation == PEEK) return CONTINUE;
  if (operation == WATCH) return watch(call);
  if (!changes) return look(call);
  if (operation == UNLINK) return remove_name(call);
  if (operation == RENAME || operation == LINK) return move(call);
  /* A reader that holds the file sees this through fstat. An open for writing has had this check. */
  bool was_checked = place->parent < 0 && (fcntl(place->fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
  if ((!was_checked && !is_read_only(place) && (error = check_readers(place))) || (error = alter(call)))
    return error;
  mark(place, operation == SET_XATTR ? ATTRIBUTE : CHANGE);
  return 0;
}

long file_call(int notify, const struct seccomp_notif *request) {
  const struct shape *shape = shape_of(request->data.nr);
  if (!shape) return -ENOSYS;
  const __u64 *args = request->data.args;
  int flags = shape->fixed_flags | (shape->flags == NONE ? 0 : (int)args[shape->flags]);
  struct call call = {notify, flags, request, shape, request->pid, args + shape->rest, NOWHERE, NOWHERE};
  long result = perform(&call);
  leave(&call.place), leave(&call.target);
  return result;
}

static int judge_and_end(struct place *place, int error) {
  if (!error) error = judge(place, SAW_READ);
  leave(place);
  ledger_end();
  flush_sightings(false);
  return error;
}

/* An O_PATH descriptor of a program that the caller wants to start, or -1 with errno set. In a watched
 * turn the path must not lead to the warden's own descriptors, where it would find the ledger. */
int open_program(pid_t tid, int directory, const char *path) {
  if (!watching) return open_as_caller(tid, directory, path, O_PATH);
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
  bool allowed = !watching || read_proc(pid, "maps", &maps, 1 << 20);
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
