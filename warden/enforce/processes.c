/* The turn's processes, as /proc lists them. */
#include "watchdog.h"

/* Closes the listing at its end. */
bool next_number(DIR *listing, pid_t *number) {
  for (struct dirent *entry; listing && (entry = readdir(listing));)
    if (entry->d_name[0] >= '0' && entry->d_name[0] <= '9') return *number = atoi(entry->d_name), true;
  if (listing) closedir(listing);
  return false;
}

DIR *list_proc(pid_t pid, const char *name) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
  return opendir(path);
}

DIR *list_processes(void) {
  DIR *listing = opendir("/proc");
  if (!listing) die("cannot list processes");
  return listing;
}

static bool read_status(struct process *process, pid_t tid) {
  process->status.length = 0;
  process->tid = tid;
  return read_proc(tid, "status", &process->status, MAX_PROC_FILE);
}

static bool has_memory(const struct process *process) { return proc_field(&process->status, "\nVmSize:"); }

/* Skips the warden. A process whose first thread has exited shows nothing there; its other threads do. */
bool next_process(DIR *listing, struct process *process) {
  while (next_number(listing, &process->pid)) {
    if (process->pid == 1 || !read_status(process, process->pid)) continue;
    if (has_memory(process) || proc_field(&process->status, "\nThreads:") < 2) return true;
    DIR *threads = list_proc(process->pid, "task");
    for (pid_t tid; next_number(threads, &tid);)
      if (read_status(process, tid) && has_memory(process)) return closedir(threads), true;
  }
  release(&process->status);
  return false;
}

void add_number(struct numbers *numbers, uint64_t number) {
  if (numbers->count == numbers->capacity) {
    numbers->capacity = numbers->capacity * 2 + 64;
    if (!(numbers->at = realloc(numbers->at, numbers->capacity * sizeof number))) die("out of memory");
  }
  numbers->at[numbers->count++] = number;
}

static int compare(const void *a, const void *b) {
  uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
  return (left > right) - (left < right);
}

/* Also empties the list. */
size_t count_distinct(struct numbers *numbers) {
  size_t distinct = 0;
  if (numbers->count) qsort(numbers->at, numbers->count, sizeof *numbers->at, compare);
  for (size_t index = 0; index < numbers->count; index++)
    distinct += !index || numbers->at[index] != numbers->at[index - 1];
  free(numbers->at);
  *numbers = (struct numbers){0};
  return distinct;
}
