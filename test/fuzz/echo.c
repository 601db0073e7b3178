/* The warden's wire.c as a filter. Each line in is a piece size and a stream, in hex. Each line out
 * is the stream decoded and encoded again, or "malformed". A frame's type spells its fields, in base 4. */
#include "../../warden/enforce/warden.h"

#include <setjmp.h>

enum { NUMBER = 1, STRING, STRINGS }; /* and 0 is bytes */

static jmp_buf refused;
static int answers[2];

/* Linked with --wrap=_exit, so that a refusal ends one input and not the run. */
void __wrap__exit(int code) { longjmp(refused, code); }

static void echo(enum message type, struct reader *message) {
  struct buffer frame = frame_begin(type);
  for (unsigned fields = type; fields; fields /= 4) {
    if (fields % 4 == NUMBER) {
      put_number(&frame, take_number(message));
    } else if (fields % 4 == STRING) {
      char *text = take_string(message);
      put_string(&frame, text);
      free(text);
    } else if (fields % 4 == STRINGS) {
      char **strings = take_strings(message);
      uint32_t count = 0;
      while (strings[count]) count++;
      put_number(&frame, count);
      for (char **at = strings; *at; at++) put_string(&frame, *at);
      free_strings(strings);
    } else {
      struct reader bytes = take_bytes(message);
      put_bytes(&frame, bytes.at, bytes.left);
    }
  }
  frame_send(answers[1], &frame);
}

static void feed(const char *hex, int *stream, struct buffer *inbox) {
  unsigned char piece[256], size;
  if (sscanf(hex, "%2hhx", &size) != 1) abort();
  for (hex += 2; *hex != '\n';) {
    size_t length = 0;
    for (; length <= size && *hex != '\n'; hex += 2) sscanf(hex, "%2hhx", &piece[length++]);
    if (!write_all(stream[1], piece, length) || !frames_receive(stream[0], inbox, echo)) abort();
  }
}

int main(void) {
  static struct buffer inbox, output;
  static char *line;
  static int stream[2];
  if (pipe(stream) || pipe2(answers, O_NONBLOCK)) abort();
  for (size_t capacity = 0; getline(&line, &capacity, stdin) > 0; release(&inbox), release(&output)) {
    if (setjmp(refused)) {
      read_all(answers[0], &output, SIZE_MAX);
      fputs("malformed", stdout);
    } else {
      feed(line, stream, &inbox);
      read_all(answers[0], &output, SIZE_MAX);
      for (size_t at = 0; at < output.length; at++) printf("%02hhx", output.data[at]);
    }
    puts(""), fflush(stdout);
  }
}
