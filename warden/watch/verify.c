/* A file in a share that is just what its turn downloaded loses its author. The host has judged the
 * last names of its path (src/plugins/tools/shares/downloads.ts); this checks the rest, while no process of
 * the turn is alive.
 *
 * The bytes are read without the ledger's lock, so that other turns do not wait. If one of those can
 * write to the file, or has moved it, it has left a mark, and the marks are read last. */
#include "watch.h"

#include <sys/xattr.h>

enum { MAX_NAMES = 8, FILE_MODE = S_IFREG | 0644, FOLDER_MODE = S_IFDIR | 0755 };
enum { CURL_FOLDER_MODE = S_IFDIR | 0750 };

/* One step down, through no link. */
static bool descend(const struct place *from, const char *name, struct place *to) {
  *to = (struct place){.parent = -1, .fd = -1, .parent_key = from->key};
  if (strlen(name) > NAME_MAX || !strcmp(name, ".") || !strcmp(name, "..")) return false;
  strcpy(to->name, name);
  to->fd = openat(from->fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
  if (to->fd < 0 || inspect(to->fd, "", &to->status)) return false;
  to->key = key_of(&to->status);
  return true;
}

/* Opens the path's last `count` names. The folders above those must be no party's. */
static bool reach(char *path, struct place *places, size_t count) {
  size_t names = 0;
  for (const char *at = path; *at; at++) names += *at == '/';
  if (*path++ != '/' || names < count) return false;
  struct place above = NOWHERE, next;
  bool reached = (above.fd = open("/", O_PATH | O_CLOEXEC)) >= 0;
  for (; reached && names > count; names--) {
    reached = descend(&above, strsep(&path, "/"), &next) && !has_author(&next);
    leave(&above);
    above = next;
  }
  for (size_t at = 0; reached && at < count; at++)
    reached = descend(at ? &places[at - 1] : &above, strsep(&path, "/"), &places[at]) && places[at].key;
  leave(&above);
  return reached;
}

/* A turn can set only `user.` attributes, and no setgid bit, which a folder may inherit. */
static bool is_plain(struct place *place) {
  char names[1024];
  ssize_t length = listxattr(fd_path(place->fd), names, sizeof names);
  if (length < 0 && errno != EOPNOTSUPP) return false;
  for (ssize_t at = 0; at < length; at += strlen(names + at) + 1)
    if (!strncmp(names + at, "user.", 5)) return false;
  if (inspect(place->fd, "", &place->status)) return false;
  mode_t mode = place->status.stx_mode & ~S_ISGID;
  return mode == FILE_MODE || mode == FOLDER_MODE || mode == CURL_FOLDER_MODE;
}

/* Times that the turn chose would be a message. */
static bool reset_times(const struct place *place) { return !utimensat(place->fd, "", NULL, AT_EMPTY_PATH); }

static bool verify(struct place *places, size_t count, uint32_t size, const void *expected) {
  struct place *file = &places[count - 1];
  unsigned char digest[SHA256_BYTES];
  if (!S_ISREG(file->status.stx_mode) || !is_only_author(file)) return false;
  int fd = openat(own_fds, fd_name(file->fd), O_RDWR | O_NONBLOCK | O_CLOEXEC);
  if (fd < 0) return false;
  bool verified = sha256_of(fd, size, digest) && !memcmp(digest, expected, sizeof digest);

  ledger_begin(true), ledger_lock();
  verified = verified && is_only_author(file) && is_plain(file) && file->status.stx_size == size &&
             file->status.stx_nlink == 1 && (took_free_name(file) || was_verified(file, digest)) &&
             !ftruncate(fd, size) /* frees what was allotted past the end */ && reset_times(file);
  if (verified) note_verified(file, digest), forget_authors(file);
  for (struct place *folder = places; verified && folder < file; folder++)
    if (took_free_name(folder) && is_plain(folder) && reset_times(folder)) forget_authors(folder);
  ledger_end();
  close(fd);
  return verified;
}

void verify_entry(struct reader *message) {
  char *path = take_string(message);
  uint32_t count = take_number(message), size = take_number(message);
  struct reader digest = take_bytes(message);
  struct place places[MAX_NAMES];
  for (size_t at = 0; at < MAX_NAMES; at++) places[at] = NOWHERE;
  bool verified = count > 0 && count <= MAX_NAMES && digest.left == SHA256_BYTES &&
                  reach(path, places, count) && verify(places, count, size, digest.at);
  for (size_t at = 0; at < MAX_NAMES; at++) leave(&places[at]);
  send_number(CONTROL_FD, MSG_DONE, verified ? 0 : EINVAL);
  free(path);
}
