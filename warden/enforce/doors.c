/* Opens a listening socket in the turn's network namespace and hands it to the host, which then
 * accepts on it directly. No bytes pass through the warden, no socket file exists, and the host
 * knows a turn by the socket alone. */
#include "warden.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

/* Lets the turn dial an address that a rule names, such as 10.0.0.5, and arrive at the door. */
static void claim_address(int fd, struct in_addr address, uint32_t door) {
  struct ifreq request = {0};
  snprintf(request.ifr_name, sizeof request.ifr_name, "lo:%u", door);
  memcpy(&request.ifr_addr, &(struct sockaddr_in){.sin_family = AF_INET, .sin_addr = address},
         sizeof(struct sockaddr_in));
  if (ioctl(fd, SIOCSIFADDR, &request) && errno != EEXIST) die("cannot add an address to the loopback");
}

/* The message is the one that Node's child_process reads as a passed handle. */
static void hand_over(int fd, bool datagram, uint32_t door) {
  char text[128];
  int length = snprintf(text, sizeof text, "{\"cmd\":\"NODE_HANDLE\",\"type\":%s,\"msg\":%u}\n",
                        datagram ? "\"dgram.Socket\",\"dgramType\":\"udp4\"" : "\"net.Server\"", door);
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)] = {0};
  struct msghdr message = {.msg_iov = &(struct iovec){text, length},
                           .msg_iovlen = 1,
                           .msg_control = control,
                           .msg_controllen = sizeof control};
  struct cmsghdr *header = CMSG_FIRSTHDR(&message);
  *header =
      (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  memcpy(CMSG_DATA(header), &fd, sizeof fd);
  if (sendmsg(HANDOVER_FD, &message, 0) != length) die("cannot hand a socket to the host");
}

void open_door(struct reader *message) {
  uint32_t door = take_number(message);
  bool datagram = take_number(message);
  char *host = take_string(message);
  uint32_t port = take_number(message);

  struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port)};
  int fd = socket(AF_INET, (datagram ? SOCK_DGRAM : SOCK_STREAM) | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (fd < 0 || inet_pton(AF_INET, host, &address.sin_addr) != 1) die("cannot make a socket for %s", host);
  if (ntohl(address.sin_addr.s_addr) >> 24 != IN_LOOPBACKNET) claim_address(fd, address.sin_addr, door);
  if (bind(fd, (struct sockaddr *)&address, sizeof address) || (!datagram && listen(fd, 511)))
    die("cannot listen on %s:%u", host, port);
  hand_over(fd, datagram, door);
  close(fd);
  free(host);
}
