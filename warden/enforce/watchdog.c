/* Notices a turn that has reached a limit, and tells the host, which ends it. The kernel itself
 * holds disk and processes to their limits. Memory is held here only when there is no cgroup. */
#include "warden.h"

#include <dirent.h>
#include <sys/statfs.h>

enum { LIMIT_DISK, LIMIT_PROCESSES, LIMIT_MEMORY, MAX_PROC_FILE = 1 << 20 };

struct usage {
  uint64_t threads, resident_kib;
};

/* Resident size counts a page once for each process that shares it, and is cheap to read.
 * Proportional size is exact and slow, so it only confirms. */
static uint64_t memory_of(pid_t pid, const struct buffer *status, bool exact) {
  struct buffer rollup = {0};
  uint64_t kib = exact && read_proc(pid, "smaps_rollup", &rollup, MAX_PROC_FILE)
                     ? proc_field(&rollup, "\nPss_Anon:") + proc_field(&rollup, "\nPss_Shmem:")
                     : proc_field(status, "\nRssAnon:") + proc_field(status, "\nRssShmem:");
  release(&rollup);
  return kib + proc_field(status, "\nVmSwap:") + proc_field(status, "\nVmPTE:");
}

/* A process whose first thread has exited shows no memory there; its other threads still do. */
static uint64_t memory_of_other_threads(pid_t pid, bool exact) {
  char path[32];
  snprintf(path, sizeof path, "/proc/%d/task", pid);
  DIR *threads = opendir(path);
  uint64_t kib = 0;
  for (struct dirent *entry; threads && kib == 0 && (entry = readdir(threads));) {
    struct buffer status = {0};
    pid_t tid = atoi(entry->d_name);
    if (tid > 0 && read_proc(tid, "status", &status, MAX_PROC_FILE)) kib = memory_of(tid, &status, exact);
    release(&status);
  }
  if (threads) closedir(threads);
  return kib;
}

static struct usage measure(bool exact) {
  struct usage usage = {0};
  DIR *proc = opendir("/proc");
  if (!proc) die("cannot list processes");
  for (struct dirent *entry; (entry = readdir(proc));) {
    struct buffer status = {0};
    pid_t pid = atoi(entry->d_name);
    if (pid > 1 && read_proc(pid, "status", &status, MAX_PROC_FILE)) {
      uint64_t threads = proc_field(&status, "\nThreads:"), kib = memory_of(pid, &status, exact);
      usage.threads += threads;
      usage.resident_kib += kib == 0 && threads > 1 ? memory_of_other_threads(pid, exact) : kib;
    }
    release(&status);
  }
  closedir(proc);
  return usage;
}

void watchdog_check(const struct limits *limits) {
  struct statfs disk;
  if (statfs("/tmp", &disk)) die("cannot measure the scratch space");
  struct usage usage = measure(false);
  bool may_be_over = limits->memory_kib && usage.resident_kib > limits->memory_kib;

  if (disk.f_bfree == 0 || disk.f_ffree == 0) send_number(CONTROL_FD, MSG_LIMIT, LIMIT_DISK);
  else if (usage.threads > limits->processes) send_number(CONTROL_FD, MSG_LIMIT, LIMIT_PROCESSES);
  else if (may_be_over && measure(true).resident_kib > limits->memory_kib)
    send_number(CONTROL_FD, MSG_LIMIT, LIMIT_MEMORY);
}
