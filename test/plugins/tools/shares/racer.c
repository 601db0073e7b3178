/* racer MODE: opens its own file again and again, while a second thread tries to turn that into the one
 * in the share.
 * Prints how often it got each file. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static char path[64];
static const char *mode;
static const char *const FOLDERS[] = {"/tmp", "/shares/notes"};
static const char *const PATHS[] = {"/tmp/from-a", "/shares/notes/from-a"};
static int folders[2];

static void *meddle(void *unused) {
  for (int turn = 0;; turn ^= 1) {
    if (!strcmp(mode, "path")) strcpy(path, PATHS[turn]);
    if (!strcmp(mode, "descriptor")) dup2(folders[turn], 99);
    if (!strcmp(mode, "symlink") && !symlink(PATHS[turn], "/tmp/next")) rename("/tmp/next", "/tmp/link");
    usleep(1);
  }
  return unused;
}

int main(int argc, char **argv) {
  mode = argv[argc - 1];
  for (int index = 0; index < 2; index++) folders[index] = open(FOLDERS[index], O_RDONLY);
  strcpy(path, !strcmp(mode, "symlink") ? "/tmp/link" : "from-a");
  pthread_t thread;
  pthread_create(&thread, NULL, meddle, NULL);
  int own = 0, other = 0;
  for (int round = 0; round < 3000 || !own; round++) {
    char byte = 0;
    int fd = openat(99, path, O_RDONLY);
    if (fd >= 0 && read(fd, &byte, 1) == 1) own += byte == 'B', other += byte == 'A';
    close(fd);
  }
  printf("%d %d\n", own, other);
}
