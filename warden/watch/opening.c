/* Opens a file for a caller. */
#include "watch.h"

#include <sys/xattr.h>

/* Marks what was just made under the place's name. */
int created(struct place *place) {
  if (!place->parent_key) return 0;
  int error = arrive(place, openat(place->parent, place->name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
  mark(place, CREATE);
  return error;
}

static long create_for(int notify, const struct seccomp_notif *request, struct place *place, int flags,
                       mode_t mode) {
  bool unnamed = place->fd >= 0;
  if (!unnamed && place->must_be_folder) return -EISDIR;
  adopt_umask(request->pid);
  int fd = unnamed ? openat(place->fd, ".", own_flags(flags), mode)
                   : openat(place->parent, place->name, own_flags(flags) | O_EXCL, mode);
  if (fd < 0) return -errno;
  if ((place->key || place->parent_key) && !arrive(place, fcntl(fd, F_DUPFD_CLOEXEC, 0))) {
    mark(place, CREATE);
    if ((flags & O_ACCMODE) != O_WRONLY) note_reader(place);
    if (!unnamed) sighted(SAW_WRITE, path_of(place), "", false);
  }
  return hand_over(notify, request->id, fd, flags);
}

static void open_if_unmarked(pid_t tid, int directory, const char *name, int flags, struct place *file) {
  int folder = caller_fd(tid, directory);
  if (folder < 0) return;
  if (!inspect(folder, name, &file->status)) file->key = key_of(&file->status);
  else if (errno == ENOTDIR) return close_socket(folder);
  if (file->key && S_ISREG(file->status.stx_mode) && !may_have_marks(file->key))
    file->fd = openat(folder, name, flags);
  close(folder);
}

/* The commonest call, in fewer steps: one name opened for reading, of a file that no party has ever
 * marked. The name cannot change hands between the look and the open, as every turn's change moves the
 * ledger's version. Returns false to leave the call to open_for. */
bool open_unmarked(int notify, const struct seccomp_notif *request, int directory, const char *name,
                   int flags, long *result) {
  if (!*name || strchr(name, '/')) return false;
  uint64_t version = ledger_version();
  struct place file = NOWHERE;
  int folder = find_listed(request->pid, directory, name, version, &file.key);
  if (folder >= 0) file.fd = openat(folder, name, own_flags(flags) | O_NOFOLLOW);
  else open_if_unmarked(request->pid, directory, name, own_flags(flags) | O_NOFOLLOW, &file);
  if (file.fd < 0) return false;
  note_reader(&file);
  if (!ledger_unchanged(version)) return leave(&file), false;
  return *result = hand_over(notify, request->id, file.fd, flags), true;
}

/* When its mode keeps the caller out of another party's file, even the error would tell of its name. */
static bool is_shut(const struct place *place, int flags) {
  int access = flags & O_ACCMODE, needs = access == O_RDONLY ? R_OK : access == O_WRONLY ? W_OK : R_OK | W_OK;
  return place->key && place->parent_key && !(flags & O_CREAT) && S_ISREG(place->status.stx_mode) &&
         is_made_by_another(place) && faccessat(own_fds, fd_name(place->fd), needs, 0);
}

static int check_write(const struct place *place) {
  if (faccessat(own_fds, fd_name(place->fd), W_OK, 0)) return -errno;
  /* A write through a mapping would keep these privileges. */
  if (place->status.stx_mode & (S_ISUID | S_ISGID) ||
      getxattr(fd_path(place->fd), "security.capability", NULL, 0) > 0)
    return -EPERM;
  return check_readers(place);
}

long open_for(int notify, const struct seccomp_notif *request, struct place *place, int flags, mode_t mode) {
  if (is_shut(place, flags)) arrive(place, -1);
  bool unnamed = (flags & O_TMPFILE) == O_TMPFILE;
  int error =
      unnamed || (place->fd < 0 && (flags & O_EXCL || !(flags & O_CREAT))) ? judge(place, SAW_LOOK) : 0;
  if (error) return error;
  if (place->fd < 0 && !(flags & O_CREAT)) return -ENOENT;
  if (place->fd < 0 || unnamed) return create_for(notify, request, place, flags, mode);

  mode_t kind = place->status.stx_mode;
  bool regular = S_ISREG(kind), exclusive = flags & O_CREAT && flags & O_EXCL;
  bool reads = (flags & O_ACCMODE) != O_WRONLY;
  bool writes = regular && place->key && ((flags & O_ACCMODE) != O_RDONLY || flags & O_TRUNC);
  /* `> file` and `>> file` succeed whether or not the file was there, and so learn nothing. */
  bool blind = regular && flags & O_CREAT && !exclusive && (flags & O_TRUNC || (!reads && !denying));
  if (!blind && (error = judge(place, regular && reads && !exclusive ? SAW_READ : SAW_LOOK))) return error;
  if (exclusive) return -EEXIST;
  if (S_ISLNK(kind)) return flags & O_DIRECTORY ? -ENOTDIR : -ELOOP;
  if (S_ISDIR(kind) && flags & O_CREAT) return -EISDIR;

  if (S_ISFIFO(kind)) {
    if ((error = judge_meeting(place, SAW_PIPE, true))) return error;
    if (!(flags & O_NONBLOCK)) return await_pipe(request->id, place, flags);
  }
  int fd = -1;
  if (writes) error = check_write(place);
  if (!error && (fd = reopen(place->fd, flags)) < 0) error = -errno;
  if (error && blind && error != -EROFS) judge(place, SAW_LOOK); /* a free name would not have failed */
  if (error) return error;
  if (writes) {
    mark(place, flags & O_TRUNC ? REPLACE : CHANGE);
    sighted(SAW_WRITE, path_of(place), "", false);
    /* An earlier writer that still runs may hold the file, and fill it again. */
    if (blind && reads && (error = judge(place, SAW_READ))) return close(fd), error;
  }
  if (regular && reads) note_reader(place);
  return hand_over(notify, request->id, fd, flags);
}
