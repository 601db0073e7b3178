/* Zones say cheaply that a share holds nothing of another party's. src/plugins/tools/shares/shares.ts picks
 * them. */
#include "ledger.h"

#include <time.h>

static struct zones seen_zones, written_zones;
struct zones shown_zones;
int64_t first_change;

static void take_zones(struct reader *message, struct zones *into) {
  for (uint32_t count = take_number(message); count--;) {
    if (into->count == MAX_ZONES) die("the shares are too many, or lie too deep");
    into->numbers[into->count++] = take_number(message) % ZONES;
  }
}

void add_zones(struct reader *message, bool writable) {
  take_zones(message, &seen_zones);
  struct reader again = *message;
  take_zones(message, &shown_zones);
  if (writable) take_zones(&again, &written_zones);
}

/* Whether any read is innocent, wherever it leads. `deny` takes no such short cut. */
bool nothing_to_find(void) {
  if (denying) return false;
  for (size_t index = 0; index < seen_zones.count; index++) {
    uint64_t writer = zone_writers[seen_zones.numbers[index]];
    if (writer && writer != own_zone_mark) return false;
  }
  static bool announced;
  for (size_t index = 0; !announced && index < seen_zones.count; index++)
    set_live(derived(seen_zones.numbers[index], USE_UNCHECKED));
  return announced = true;
}

/* Comes before each change in a share, so that other turns stop taking the short cut first. */
int prepare_change(void) {
  ledger_announce_change();
  if (!has_room()) return -EDQUOT;
  if (first_change) return 0;
  for (size_t index = 0; index < written_zones.count; index++) {
    _Atomic uint64_t *writer = &zone_writers[written_zones.numbers[index]];
    *writer = !*writer || *writer == own_zone_mark ? own_zone_mark : UINT64_MAX;
  }
  struct timespec now;
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  first_change = now.tv_sec * 1000000000 + now.tv_nsec;
  return 0;
}
