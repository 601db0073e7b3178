/* The first steps of a sandbox, on the host, before bubblewrap:
 *
 *   warden launch [--join FILE]... [--uid UID [--stage PATH]...] -- BWRAP ARGS...
 *
 * Joining a cgroup here means that no process of the turn ever runs outside it. With --uid, a root
 * host gives up root. That uid cannot enter folders such as /root, so the Nth staged path is first
 * bound at /tmp/N, in a mount namespace that ends with the turn. */
#include "warden.h"

#include <grp.h>
#include <sched.h>
#include <sys/mount.h>

enum { MAX_STAGED = 256 };

static void join_cgroup(const char *file) {
  int fd = open(file, O_WRONLY | O_CLOEXEC);
  if (fd < 0 || !write_all(fd, "0", 1)) die("cannot join the cgroup %s", file);
  close(fd);
}

static void stage(char **paths, int count) {
  int sources[MAX_STAGED];
  if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL))
    die("cannot make a mount namespace as root");
  for (int index = 0; index < count; index++)
    if ((sources[index] = open(paths[index], O_PATH | O_CLOEXEC)) < 0) die("cannot open %s", paths[index]);
  if (mount("tmpfs", "/tmp", "tmpfs", MS_NOSUID | MS_NODEV, "mode=0755")) die("cannot mount a staging area");

  for (int index = 0; index < count; index++) {
    char source[32], target[32];
    struct stat status;
    snprintf(source, sizeof source, "/proc/self/fd/%d", sources[index]);
    snprintf(target, sizeof target, "/tmp/%d", index);
    if (fstat(sources[index], &status) ||
        (S_ISDIR(status.st_mode) ? mkdir(target, 0755) : mknod(target, S_IFREG | 0644, 0)) ||
        mount(source, target, NULL, MS_BIND | MS_REC, NULL))
      die("cannot stage %s", paths[index]);
  }
}

int launch_main(char **argv) {
  char *staged[MAX_STAGED];
  int count = 0;
  uid_t uid = 0;
  errno = 0;
  for (; *argv && strcmp(*argv, "--"); argv += 2) {
    if (!argv[1]) die("%s needs a value", argv[0]);
    if (!strcmp(*argv, "--join")) join_cgroup(argv[1]);
    else if (!strcmp(*argv, "--uid")) uid = strtoul(argv[1], NULL, 10);
    else if (!strcmp(*argv, "--stage") && count < MAX_STAGED) staged[count++] = argv[1];
    else die("cannot take %s", *argv);
  }
  if (!*argv || !*++argv) die("no program to launch");

  umask(022);
  if (uid) {
    stage(staged, count);
    if (setgroups(0, NULL) || setresgid(uid, uid, uid) || setresuid(uid, uid, uid))
      die("cannot become uid %u", uid);
  }
  execv(*argv, argv);
  die("cannot start %s", *argv);
}
