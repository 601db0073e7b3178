/* Which files lie in the watched shares, and the key by which the ledger knows each. */
#include "watch.h"

enum { MAX_MOUNTS = 1024 };

static uint64_t mounts[MAX_MOUNTS];
static size_t mount_count;

void watch_mounts_under(const char *target) {
  struct buffer table = {0};
  if (!read_proc(1, "mountinfo", &table, 1 << 24)) die("cannot list the mounts");
  size_t length = strlen(target);
  for (char *rest = table.data, *line; (line = strsep(&rest, "\n"));) {
    unsigned id;
    int at = 0;
    if (sscanf(line, "%u %*s %*s %*s %n", &id, &at) != 1 || strncmp(line + at, target, length)) continue;
    if (line[at + length] != ' ' && line[at + length] != '/') continue;
    if (mount_count == MAX_MOUNTS) die("the shares hold over %d mounts", MAX_MOUNTS);
    mounts[mount_count++] = id;
  }
  release(&table);
}

/* Inode numbers are reused, so the birth time is part of a file's identity. */
uint64_t key_of(const struct statx *status) {
  for (size_t index = 0; index < mount_count; index++) {
    if (mounts[index] != status->stx_mnt_id) continue;
    bool born = status->stx_mask & STATX_BTIME;
    uint64_t identity[] = {status->stx_ino, born ? (uint64_t)status->stx_btime.tv_sec : status->stx_dev_major,
                           born ? status->stx_btime.tv_nsec : status->stx_dev_minor};
    return hash(1, identity, sizeof identity) | 1ull << 63;
  }
  return 0;
}

/* Stands for a file that was opened straight from a listing, which gives no birth time. */
uint64_t listed_key(const struct statx *on_device, uint64_t inode) {
  uint64_t identity[] = {inode, on_device->stx_dev_major, on_device->stx_dev_minor};
  return hash(2, identity, sizeof identity) | 1ull << 63;
}
