/* Keeps the warden on one core with a thread that opens file after file. It is for speed alone.
 *
 * To hand a descriptor over, the kernel wakes the caller and then the warden, each on an idle core. That
 * costs more than the open. So both are pinned until another thread calls, or the next tick. What the
 * thread starts meanwhile inherits the pin, so every thread is freed afterwards. A stop at each clone
 * would be exact, but would let a signal make fork fail. */
#include "watch.h"

#include <dirent.h>
#include <sched.h>

enum { STREAK = 32 };

bool pinned;
static cpu_set_t all;
static pid_t caller;
static unsigned streak;
static bool agent_chooses;
static bool contested;   /* another thread ended the last pin, and a sweep takes time */
static bool sweep_again; /* for a thread whose clone was under way during the last sweep */

static void each_number(const char *folder, void (*visit)(pid_t)) {
  DIR *listing = opendir(folder);
  for (struct dirent *entry; listing && (entry = readdir(listing));)
    if (atoi(entry->d_name) > 0) visit(atoi(entry->d_name));
  if (listing) closedir(listing);
}

static void free_thread(pid_t tid) { sched_setaffinity(tid, sizeof all, &all); }

static void free_process(pid_t pid) {
  char threads[32];
  snprintf(threads, sizeof threads, "/proc/%d/task", pid);
  each_number(threads, free_thread);
}

static void change_policy(int from, int to) {
  if (sched_getscheduler(0) == from) sched_setscheduler(0, to, &(struct sched_param){0});
}

static void unpin(void) {
  free_thread(0);
  each_number("/proc", free_process);
  change_policy(SCHED_BATCH, SCHED_OTHER);
  sweep_again = pinned;
  pinned = false, streak = 0;
}

void cores_release(void) {
  if (pinned || sweep_again) unpin();
  contested = false;
}

/* Takes every call. Returns whether it was about cores: it may then continue, and finds no pin. */
bool cores_hear(const struct seccomp_notif *request) {
  if (request->pid != (unsigned)caller) {
    if (pinned) unpin(), contested = true;
    caller = request->pid, streak = 0;
  }
  if (streak < STREAK) streak++;
  bool chooses = request->data.nr == SYS_sched_setaffinity;
  if (!chooses && request->data.nr != SYS_sched_getaffinity) return false;
  cores_release();
  if (chooses) agent_chooses = true, sweep_again = false; /* a sweep would undo its choice */
  return true;
}

/* Comes before each descriptor is handed over. */
void cores_share(void) {
  if (pinned || agent_chooses || contested || streak < STREAK) return;
  int core = sched_getcpu();
  streak = 0;
  if (core < 0 || sched_getaffinity(0, sizeof all, &all) || CPU_COUNT(&all) == 1) return;
  cpu_set_t one = {0};
  CPU_SET(core, &one);
  sched_setaffinity(0, sizeof one, &one), sched_setaffinity(caller, sizeof one, &one);
  change_policy(SCHED_OTHER, SCHED_BATCH); /* so that the caller runs on to its next call */
  pinned = true;
}
