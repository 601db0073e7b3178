/* Lists a folder for a caller, and remembers the files there that no party has marked. A program that
 * walks a tree opens those next, and the warden then need not look at them first. Any turn's change to a
 * share voids that memory, as it moves the ledger's version. What the owner changes shows from the next
 * tick on. */
#include "watch.h"

#include <dirent.h>
#include <linux/kcmp.h>
#include <linux/magic.h>
#include <stddef.h>
#include <sys/statfs.h>

enum { FOLDERS = 32, FILES = 1 << 12 };

static struct folder {
  uint64_t listing, version; /* listings count from 1 */
  int fd;
} folders[FOLDERS];
static struct file {
  uint64_t listing, key;
  char name[48];
} files[FILES];
static uint64_t last_listing;

static struct file *slot_of(const char *name) { return &files[hash(1, name, strlen(name)) % FILES]; }

static void forget(struct folder *folder) {
  if (folder->listing) close(folder->fd);
  folder->listing = 0;
}

/* A copy of the caller's descriptor keeps its locks alive, so none is kept for long. */
void forget_listings(void) {
  for (size_t index = 0; index < FOLDERS; index++) forget(&folders[index]);
}

static void remember_folder(int fd) {
  struct folder *folder = &folders[++last_listing % FOLDERS];
  forget(folder);
  *folder = (struct folder){last_listing, ledger_version(), fcntl(fd, F_DUPFD_CLOEXEC, 0)};
}

static void remember_file(const char *name, uint64_t key) {
  if (strlen(name) >= sizeof files->name) return;
  struct file *file = slot_of(name);
  file->listing = last_listing, file->key = key;
  strcpy(file->name, name);
}

/* The warden's copy of the caller's folder, if that name was listed there at this version, or else -1. */
int find_listed(pid_t tid, int directory, const char *name, uint64_t version, uint64_t *key) {
  const struct file *file = slot_of(name);
  const struct folder *folder = &folders[file->listing % FOLDERS];
  if (!file->listing || folder->listing != file->listing || folder->version != version) return -1;
  if (strcmp(file->name, name) || syscall(SYS_kcmp, 1, tid, KCMP_FILE, folder->fd, directory)) return -1;
  return *key = file->key, folder->fd;
}

/* Whether a file has the same inode number in a listing as in stat. On overlayfs or FUSE it need not. */
static bool lists_true_inodes(int folder) {
  struct statfs disk;
  return !fstatfs(folder, &disk) && (disk.f_type == EXT4_SUPER_MAGIC || disk.f_type == XFS_SUPER_MAGIC ||
                                     disk.f_type == BTRFS_SUPER_MAGIC || disk.f_type == TMPFS_MAGIC);
}

static int judge_entry(const struct place *folder, const char *name) {
  if (!folder->key || !strcmp(name, ".") || !strcmp(name, "..")) return 0; /* the folder has been judged */
  struct place entry = {.parent = folder->fd, .fd = -1};
  strcpy(entry.name, name);
  if (!inspect(folder->fd, name, &entry.status)) entry.key = key_of(&entry.status);
  return judge(&entry, SAW_LOOK);
}

/* Makes the call `number`, with the ledger locked. Under `deny`, another party's entries are left out.
 * Both kinds of dirent begin alike. */
long list_folder(const struct place *folder, int number, char *entries, size_t size) {
  size_t name_at = offsetof(struct dirent64, d_name) - (number != SYS_getdents64);
  if (folder->key) judge_listing(folder);
  for (;;) {
    long length = syscall(number, folder->fd, entries, size), kept = 0;
    if (length <= 0) return length ? -errno : 0;
    bool by_inode = folder->key && number == SYS_getdents64 && lists_true_inodes(folder->fd);
    if (by_inode) remember_folder(folder->fd);
    for (long at = 0, step; at < length; at += step) {
      const struct dirent64 *entry = (void *)(entries + at);
      step = entry->d_reclen;
      if (by_inode && entry->d_type == DT_REG && !may_be_marked_inode(entry->d_ino))
        remember_file(entry->d_name, listed_key(&folder->status, entry->d_ino));
      else if (judge_entry(folder, entries + at + name_at)) continue;
      memmove(entries + kept, entries + at, step);
      kept += step;
    }
    if (kept) return kept;
  }
}
