/* Listeners, and attempts to reach an address. The network namespace is what stops those: a report
 * here is only evidence, so most calls continue. Sockets with a path can cross it through a share. */
#include "calls.h"

#include <arpa/inet.h>

bool is_network_call(int number) {
  return number == SYS_connect || number == SYS_bind || number == SYS_listen || number == SYS_sendto ||
         number == SYS_sendmsg || number == SYS_sendmmsg;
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

long network_call(const struct seccomp_notif *request, reach_address *reach) {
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
  if (call != SYS_bind && address.any.sa_family != AF_UNIX && describe(&address))
    sighted(SAW_DIAL, describe(&address), "", false);
  return reach(request->pid, call, args[0], &address);
}
