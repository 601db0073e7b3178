/* Listeners, and attempts to reach an address. The network namespace is what stops those: a report
 * here is only evidence, so most calls continue. Sockets with a path can cross it through a share. */
#include "../watch/watch.h"

#include <arpa/inet.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>

struct address {
  union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_un local;
    char bytes[sizeof(struct sockaddr_storage) + 1]; /* so that a path always ends in a NUL */
  };
  socklen_t length;
};

bool is_network_call(int number) {
  return number == SYS_connect || number == SYS_bind || number == SYS_listen || number == SYS_sendto ||
         number == SYS_sendmsg || number == SYS_sendmmsg;
}

static bool has_path(const struct address *address) {
  return address->any.sa_family == AF_UNIX && address->local.sun_path[0];
}

/* `HOST:PORT`, `unix:PATH` or `unix:@NAME`. NULL for other families. */
static const char *describe(const struct address *address) {
  static char text[160];
  char host[INET6_ADDRSTRLEN];
  int family = address->any.sa_family;
  const struct in6_addr *v6 = &address->v6.sin6_addr;
  if (family == AF_UNIX) {
    snprintf(text, sizeof text, "unix:%s%.108s", has_path(address) ? "" : "@",
             address->local.sun_path + !has_path(address));
    return text;
  }
  if (family != AF_INET && family != AF_INET6) return NULL;
  bool plain = family == AF_INET || IN6_IS_ADDR_V4MAPPED(v6);
  const void *number = family == AF_INET ? (const void *)&address->v4.sin_addr : v6->s6_addr + 12 * plain;
  inet_ntop(plain ? AF_INET : AF_INET6, number, host, sizeof host);
  snprintf(text, sizeof text, plain ? "%s:%u" : "[%s]:%u", host, ntohs(address->v4.sin_port));
  return text;
}

static long heard_listen(pid_t tid, int number) {
  struct address address = {.length = sizeof address.bytes - 1};
  char link[32], program[PATH_MAX] = "";
  int fd = caller_fd(tid, number);
  if (fd < 0) return CONTINUE;
  snprintf(link, sizeof link, "/proc/%d/exe", tid);
  if (!getsockname(fd, &address.any, &address.length) && describe(&address) &&
      readlink(link, program, sizeof program - 1) >= 0)
    sighted(SAW_LISTEN, describe(&address), program, false);
  close_socket(fd);
  return CONTINUE;
}

/* A full backlog would block the warden, so a timer cuts the wait short. */
static long on_socket(pid_t tid, int number, int call, const struct address *address) {
  int fd = caller_fd(tid, number);
  if (fd < 0) return -EBADF;
  set_alarm(50000);
  long result = syscall(call, fd, &address->any, address->length) ? -errno : 0;
  close(fd);
  set_alarm(0);
  return result == -EINTR ? -ETIMEDOUT : result;
}

/* For a descriptor's path, or a part of the path that was there, so it fits. */
static void set_path(struct address *address, const char *path) {
  strcpy(address->bytes + offsetof(struct sockaddr_un, sun_path), path);
  address->length = offsetof(struct sockaddr_un, sun_path) + strlen(path);
}

/* To bind a path makes a file, so the warden does it, as for any other. */
static long bind_path(pid_t tid, int number, struct address *address, struct place *place) {
  char given[sizeof address->bytes];
  strcpy(given, address->local.sun_path);
  if (place->fd >= 0) return judge(place, SAW_LOOK), -EADDRINUSE;
  if (place->parent_key) {
    if (faccessat(place->parent, ".", W_OK, 0)) return -errno;
    sighted(SAW_SHARED_SOCKET, path_of(place), "", denying);
    if (denying || prepare_change()) return -EACCES;
  } else if (*path_of(place) != '/' || !strncmp(path_of(place), "/shares/", 8)) {
    /* An `own` share. Two turns could pass a descriptor there, which the receiver's warden would not know. */
    return -EACCES;
  }
  /* A path with no link in it means the same to the warden, and keeps its name. Not so in a share, where
   * another turn could put in a link to the warden's descriptors meanwhile. */
  if (!strncmp(given, "/shares/", 8) || strcmp(given, path_of(place))) set_path(address, place->name);
  adopt_umask(tid);
  if (fchdir(place->parent)) return -errno;
  long result = on_socket(tid, number, SYS_bind, address);
  if (chdir("/")) die("cannot leave a folder");
  return result ? result : created(place);
}

static long reach(pid_t tid, int call, int number, struct address *address, struct place *place) {
  bool performs = call == SYS_bind || (call == SYS_connect && denying);
  if (call != SYS_bind && address->any.sa_family != AF_UNIX && describe(address))
    sighted(SAW_DIAL, describe(address), "", false);
  if ((watching || call == SYS_bind) && has_path(address)) {
    if (own_fds < 0) walk_prepare();
    ledger_begin(call == SYS_bind);
    int error = walk(tid, AT_FDCWD, address->local.sun_path, call != SYS_bind, place);
    if (error) return error;
    if (call == SYS_bind) return bind_path(tid, number, address, place);
    if ((error = judge(place, SAW_PIPE))) return error;
    if (place->fd < 0) return -ENOENT;
    set_path(address, fd_path(place->fd));
    ledger_end();
  }
  return performs ? on_socket(tid, number, call, address) : CONTINUE;
}

long network_call(const struct seccomp_notif *request) {
  const __u64 *args = request->data.args;
  int call = request->data.nr;
  if (call == SYS_listen) return heard_listen(request->pid, args[0]);

  uint64_t at = args[call == SYS_sendto ? 4 : 1];
  struct address address = {.length = args[call == SYS_sendto ? 5 : 2]};
  if (call == SYS_sendmsg || call == SYS_sendmmsg) {
    struct msghdr header;
    if (!read_memory(request->pid, args[1], &header, sizeof header)) return CONTINUE;
    at = (uintptr_t)header.msg_name, address.length = header.msg_namelen;
  }
  bool sends = call != SYS_bind && call != SYS_connect;
  if (address.length >= sizeof address.bytes) return sends ? CONTINUE : -EINVAL;
  if (!at || !read_memory(request->pid, at, address.bytes, address.length)) return sends ? CONTINUE : -EFAULT;
  struct place place = NOWHERE;
  long result = reach(request->pid, call, args[0], &address, &place);
  leave(&place);
  return result;
}
