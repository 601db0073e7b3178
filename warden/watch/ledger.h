/* What the ledger's own files share. Each uses only those listed above it, and authors.c uses all. */
#pragma once
#include "watch.h"

enum { LIVE_BYTES = 1 << 18, MAX_AUTHORS = 64, ZONES = 1 << 16, MAX_ZONES = 4096 };
enum use { USE_READING = 1, USE_SHARED, USE_EXCLUSIVE, USE_REMOVED_FROM, USE_UNCHECKED, USE_WATCHING };

struct author {
  char party[24], turn[38];
  bool made_it;           /* and its name was free before */
  bool set_attribute : 1; /* which outlives the content */
  bool born_in_turn : 1;  /* some turn made the file; each author passes this on to the next */
};
struct marks {
  size_t count;
  bool born_in_turn;
  struct author authors[MAX_AUTHORS];
};

/* ledger.c */
extern struct author self;
extern int ledger, index_fd;
extern _Atomic uint64_t *zone_writers; /* 0, one party, or UINT64_MAX for several */
extern uint64_t own_zone_mark;
void ledger_announce_change(void);
uint64_t derived(uint64_t key, enum use use);
void set_index(uint64_t key);
void set_live(uint64_t key);

/* marks.c */
bool is_own(const struct author *author);
const char *key_name(uint64_t key);
int64_t nanoseconds(struct statx_timestamp time);
void drop_replaced(struct marks *marks, bool spare_own);
void load_marks(uint64_t key, const struct statx *status, struct marks *marks);
void load_file(const struct place *place, struct marks *marks);
void add_self(uint64_t key, struct marks *marks, enum change change);
bool has_room(void);

/* zones.c */
struct zones {
  size_t count;
  uint32_t numbers[MAX_ZONES];
};
extern struct zones shown_zones;
extern int64_t first_change;

/* meetings.c */
bool is_open_elsewhere(const struct place *place);
