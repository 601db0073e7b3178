/* The program `warden-watch`: all of enforce/, with the share watcher joined in. In a turn it stands at
 * the same path as `warden`, and so is the in-turn commands too. */
#include "../enforce/watcher.h"
#include "watch.h"

enum { PIPE_RETRY_MS = 2 };

static void add_share(const char *target, bool writable, struct reader *message) {
  watch_mounts_under(target);
  add_zones(message, writable);
}

static int retry_calls(int notify) { return retry_pipes(notify) ? PIPE_RETRY_MS : -1; }

static void tick(void) {
  cores_release();
  forget_listings();
}

static void end_step(void) {
  tick();
  retry_pipes(-1);
}

/* The ledger is locked from the first file in a share until the call is answered. */
static uint64_t identify(const struct statx *status) {
  uint64_t key = key_of(status);
  if (key) ledger_lock();
  return key;
}

static int judge_name(const struct place *place) { return judge(place, SAW_LOOK); }

static const struct watcher SHARE_WATCHER = {
    .add_share = add_share,
    .extend_filter = watch_files,
    .hear_calls = hear_calls,
    .retry_calls = retry_calls,
    .tick = tick,
    .end_step = end_step,
    .verify = verify_entry,
    .identify = identify,
    .judge_name = judge_name,
    .open_program = open_watched_program,
    .may_run = may_run_mapped,
    .may_have_changed = may_have_changed,
    .size_before = size_before,
};

static void start(struct reader *message) {
  ledger_open(message);
  open_own_fds();
  watcher = &SHARE_WATCHER;
}

int main(int argc, char **argv) {
  if (argc == 0) return EXIT_WARDEN;
  const char *name = basename(argv[0]);
  return strcmp(name, "warden") ? command_main(name, argv + 1) : supervise(start);
}
