/* The parts of the watchdog, which holds a turn to the limits that the kernel cannot. */
#pragma once
#include "warden.h"

#include <dirent.h>
#include <time.h>

/* src/core/sandbox/sandbox.ts lists the same. */
enum limit { LIMIT_NONE = -1, LIMIT_DISK, LIMIT_PROCESSES, LIMIT_MEMORY, LIMIT_RESERVE };
enum { MAX_PROC_FILE = 1 << 20, MAX_MAPS = 16 << 20 };

/* processes.c */
struct process {
  pid_t pid;
  pid_t tid; /* a thread that still has the process's memory and descriptors, if any does */
  struct buffer status;
};
struct numbers {
  uint64_t *at;
  size_t count, capacity;
};
bool next_number(DIR *listing, pid_t *number);
DIR *list_proc(pid_t pid, const char *name);
DIR *list_processes(void);
bool next_process(DIR *listing, struct process *process);
void add_number(struct numbers *numbers, uint64_t number);
size_t count_distinct(struct numbers *numbers);

/* disk.c */
void disk_prepare(void);
enum limit disk_check(const struct limits *limits, bool last);

/* written.c */
struct written {
  uint64_t made;    /* bytes in files that are newer than the turn, and those known to be added to others */
  uint64_t changed; /* bytes in the other files that changed; UINT64_MAX if some cannot be seen */
};
struct written count_written(char *const *folders, size_t count, struct timespec since);

/* memory.c */
struct memory {
  uint64_t kib;
  struct numbers pipes, mappings; /* inodes, with repeats */
};
void memory_prepare(const struct limits *limits);
bool memory_hear_mapping(uint64_t bytes);
void memory_add(struct memory *memory, const struct process *process, bool exact);
uint64_t memory_total_kib(struct memory *memory);

/* cpu.c */
void cpu_add(const struct process *process);
void cpu_balance(int writable_proc);

/* watchdog.c */
bool watchdog_check_disk(const struct limits *limits, bool last);
void watchdog_check(const struct limits *limits, int writable_proc);
