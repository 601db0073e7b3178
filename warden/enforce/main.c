/* The program `warden`. Its name and first argument choose one of three roles. */
#include "watcher.h"

int main(int argc, char **argv) {
  if (argc == 0) return EXIT_WARDEN;
  const char *name = basename(argv[0]);
  if (strcmp(name, "warden")) return command_main(name, argv + 1);
  if (argc > 1 && !strcmp(argv[1], "launch")) return launch_main(argv + 2);
  return supervise(NULL);
}
