/* Tells the host what was seen, in batches, and never waits for an answer. */
#include "calls.h"

#include <sys/random.h>

/* Writes and network calls have budgets of their own, so that a flood of them cannot hide a read. */
enum { MAX_SIGHTINGS = 20000, MAX_WRITES = 50000, SLOTS = 1 << 16, BATCH_BYTES = 1 << 16 };
enum { COUNTED_BYTES = 256 };

static struct buffer batch;
static bool urgent;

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
