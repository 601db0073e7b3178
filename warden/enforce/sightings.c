/* Tells the host what was seen, in batches, and never waits for an answer. */
#include "../watch/watch.h"

#include <sys/ioctl.h>
#include <sys/random.h>

/* Writes and network calls have budgets of their own, so that a flood of them cannot hide a read. */
enum { MAX_SIGHTINGS = 20000, MAX_WRITES = 50000, SLOTS = 1 << 16, BATCH_BYTES = 1 << 16 };
enum { COUNTED_BYTES = 256 };

static struct buffer batch;
static bool urgent;

uint64_t hash(uint64_t seed, const void *data, size_t length) {
  for (const char *at = data; length > 0;) {
    uint64_t word = (unsigned char)*at;
    size_t step = length >= sizeof word ? sizeof word : 1;
    if (step > 1) memcpy(&word, at, sizeof word);
    at += step, length -= step;
    for (int round = 0; round < 2; round++, word = 0)
      seed = (seed ^ word) * 0x9e3779b97f4a7c15, seed ^= seed >> 29;
  }
  return seed;
}

/* The seed is secret, or a caller could choose a harmless name that passes for a later sighting. */
static bool is_new(enum sighting kind, const char *subject, const char *other) {
  static uint64_t seen[SLOTS], seeds[SAW_TOO_MUCH];
  if (!seeds[kind] && getrandom(&seeds[kind], sizeof *seeds, 0) < 0) die("cannot get random bytes");
  uint64_t digest = hash(hash(seeds[kind], subject, strlen(subject) + 1), other, strlen(other));
  size_t slot = digest % SLOTS;
  while (seen[slot] && seen[slot] != digest) slot = (slot + 1) % SLOTS;
  if (seen[slot]) return false;
  seen[slot] = digest;
  return true;
}

void sighted(enum sighting kind, const char *subject, const char *other, bool refused) {
  static unsigned spent[3];
  bool routine = kind == SAW_WRITE || kind == SAW_REMOVAL;
  bool network = kind == SAW_LISTEN || kind == SAW_DIAL;
  unsigned *used = &spent[routine + 2 * network], budget = routine ? MAX_WRITES : MAX_SIGHTINGS;
  if (*used > budget) return;
  if (!routine && !is_new(kind, subject, other)) return;
  *used += 1 + strlen(subject) / COUNTED_BYTES; /* the host keeps these in memory */
  if (*used > budget) kind = SAW_TOO_MUCH, subject = network ? "network" : "file", other = "";
  if (!batch.length) batch = frame_begin(MSG_SEEN);
  put_number(&batch, kind);
  put_string(&batch, subject);
  put_string(&batch, other);
  put_number(&batch, refused);
  urgent |= !routine || batch.length > BATCH_BYTES;
}

void flush_sightings(bool all) {
  if (batch.length && (all || urgent)) frame_send(CONTROL_FD, &batch);
  urgent = false;
}

void answer_call(int notify, uint64_t id, long result) {
  if (result == ANSWERED) return;
  struct seccomp_notif_resp response = {.id = id};
  if (result == CONTINUE) response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
  else if (result < 0) response.error = result;
  else response.val = result;
  while (ioctl(notify, SECCOMP_IOCTL_NOTIF_SEND, &response) && errno == EINTR) continue;
}
