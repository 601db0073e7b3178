/* Keeps a turn's claim on the CPU near that of one thread, however many it runs.
 *
 * Without a cgroup, the kernel shares the CPU out between sessions (autogroup), or else between threads. So
 * the busy threads, and their sessions, are made nicer the more of them there are. Within a cgroup, this
 * only lets the warden run before them. */
#include "watchdog.h"

#include <sys/resource.h>

enum { NICEST = 19 };

static struct numbers threads, sessions; /* the busy ones, side by side */

/* Each step of niceness divides a weight by 1.25. */
static int niceness_for(size_t rivals) {
  int nice = 0;
  for (double weight = 1.12; weight < rivals && nice < NICEST; weight *= 1.25) nice++;
  return nice;
}

void cpu_add(const struct process *process) {
  bool alone = proc_field(&process->status, "\nThreads:") == 1;
  if (alone && !strstr(process->status.data, "\nState:\tR")) return;
  struct buffer stat = {0};
  DIR *all = list_proc(process->pid, "task");
  for (pid_t tid; next_number(all, &tid); stat.length = 0) {
    char name[32], *after_name;
    int session;
    snprintf(name, sizeof name, "task/%d/stat", tid);
    if (read_proc(process->pid, name, &stat, MAX_PROC_FILE) && (after_name = strrchr(stat.data, ')')) &&
        sscanf(after_name, ") R %*d %*d %d", &session) == 1)
      add_number(&threads, tid), add_number(&sessions, session);
  }
  release(&stat);
}

/* Returns whether it tried. The kernel takes ten such changes a second, from all users together. */
static bool renice_session(int writable_proc, pid_t tid, int nice) {
  char path[32], text[64] = "", *found;
  snprintf(path, sizeof path, "%d/autogroup", tid);
  int fd = openat(writable_proc, path, O_RDWR | O_CLOEXEC);
  if (fd < 0) return false;
  bool differs =
      read(fd, text, sizeof text - 1) > 0 && (found = strstr(text, " nice ")) && atoi(found + 6) != nice;
  if (differs) write_all(fd, text, snprintf(text, sizeof text, "%d", nice));
  close(fd);
  return differs;
}

void cpu_balance(int writable_proc) {
  int thread_nice = niceness_for(threads.count), session_nice = niceness_for(count_distinct(&sessions));
  bool tried = false;
  for (size_t index = 0; index < threads.count; index++) {
    pid_t tid = threads.at[index];
    if (getpriority(PRIO_PROCESS, tid) < thread_nice) setpriority(PRIO_PROCESS, tid, thread_nice);
    tried = tried || renice_session(writable_proc, tid, session_nice);
  }
  threads.count = 0;
}
