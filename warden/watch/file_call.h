/* What the files that make a file call share. */
#pragma once
#include "watch.h"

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
enum { NONE = -1, NOFOLLOW = AT_SYMLINK_NOFOLLOW };
struct shape {
  int number, operation, directory, path, rest, flags, fixed_flags;
};

struct call {
  int notify, flags;
  const struct seccomp_notif *request;
  const struct shape *shape;
  pid_t tid;
  const __u64 *rest;
  struct place place, target;
};

/* shapes.c */
size_t file_calls(int *numbers);
const struct shape *shape_of(int number);
bool may_change(const struct shape *shape, const struct seccomp_data *call);

/* arguments.c */
enum { SCRATCH_BYTES = 1 << 16 };
extern char scratch[SCRATCH_BYTES];
long checked(long result);
int take_path(pid_t tid, uint64_t address, char path[PATH_MAX]);
int find(pid_t tid, int directory, uint64_t address, int flags, struct place *place);
long give(const struct call *call, uint64_t address, const void *data, size_t length, long result);

/* looking.c */
long look(struct call *call);

/* changing.c */
long make(struct call *call);
long move(struct call *call);
long remove_name(struct call *call);
long alter(struct call *call);
