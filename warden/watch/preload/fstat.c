/* Preloaded in watched turns, for speed alone: a program that goes around it is only stopped more often.
 *
 * glibc 2.33 to 2.38 spells fstat as a call with an empty path. A seccomp filter cannot read a path, so
 * each would wait for the warden. This makes the plain call, as other versions do. */
#include <sys/syscall.h>

long syscall(long number, ...);

int fstat(int fd, void *status) { return syscall(SYS_fstat, fd, status); }
int fstat64(int fd, void *status) __attribute__((alias("fstat")));

/* AddressSanitizer refuses to start behind another library, lest that one replace malloc. */
const char *__asan_default_options(void) { return "verify_asan_link_order=0"; }
