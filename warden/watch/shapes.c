/* The file calls that are watched, and where each keeps its arguments. */
#include "file_call.h"

static const struct shape SHAPES[] = {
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

size_t file_calls(int *numbers) {
  for (size_t index = 0; index < SHAPE_COUNT; index++) numbers[index] = SHAPES[index].number;
  return SHAPE_COUNT;
}

const struct shape *shape_of(int number) {
  for (const struct shape *shape = SHAPES; shape < SHAPES + SHAPE_COUNT; shape++)
    if (shape->number == number) return shape;
  return NULL;
}

bool may_change(const struct shape *shape, const struct seccomp_data *call) {
  if (shape->operation != OPEN) return shape->operation > OPEN;
  int flags = call->args[shape->rest];
  return !(flags & O_PATH) && flags & (O_ACCMODE | O_CREAT | O_TRUNC);
}

/* Whether the call may continue unread. Only registers decide, and no thread can rewrite those. */
bool is_innocent(const struct seccomp_data *call) {
  const struct shape *shape = shape_of(call->nr);
  return shape && !may_change(shape, call) && nothing_to_find();
}
