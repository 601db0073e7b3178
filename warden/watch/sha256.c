/* SHA-256 (FIPS 180-4) of a file. The warden links no library but C's. */
#include "watch.h"

#include <endian.h>

enum { BLOCK = 64, CHUNK = 1 << 16 };

static const uint32_t ROUNDS[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

static uint32_t turned(uint32_t word, int by) { return word >> by | word << (32 - by); }

static void absorb(uint32_t state[8], const unsigned char *block) {
  uint32_t words[64];
  memcpy(words, block, BLOCK);
  for (int at = 0; at < 16; at++) words[at] = be32toh(words[at]);
  for (int at = 16; at < 64; at++) {
    uint32_t far = words[at - 15], near = words[at - 2];
    words[at] = words[at - 16] + (turned(far, 7) ^ turned(far, 18) ^ far >> 3) + words[at - 7] +
                (turned(near, 17) ^ turned(near, 19) ^ near >> 10);
  }
  uint32_t a = state[0], b = state[1], c = state[2], d = state[3];
  uint32_t e = state[4], f = state[5], g = state[6], h = state[7];
  for (int at = 0; at < 64; at++) {
    uint32_t first =
        h + (turned(e, 6) ^ turned(e, 11) ^ turned(e, 25)) + ((e & f) ^ (~e & g)) + ROUNDS[at] + words[at];
    uint32_t second = (turned(a, 2) ^ turned(a, 13) ^ turned(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    h = g, g = f, f = e, e = d + first, d = c, c = b, b = a, a = first + second;
  }
  state[0] += a, state[1] += b, state[2] += c, state[3] += d;
  state[4] += e, state[5] += f, state[6] += g, state[7] += h;
}

/* Of the first `size` bytes. Returns false if they cannot be read. */
bool sha256_of(int fd, uint64_t size, unsigned char digest[SHA256_BYTES]) {
  static unsigned char chunk[CHUNK + 2 * BLOCK];
  uint32_t state[8] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                       0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
  uint64_t bits = htobe64(size * 8);
  for (bool last = false; !last; size -= CHUNK) {
    last = size < CHUNK;
    size_t length = last ? size : CHUNK;
    if (read(fd, chunk, length) != (ssize_t)length) return false;
    if (last) {
      chunk[length++] = 0x80;
      while ((length + sizeof bits) % BLOCK) chunk[length++] = 0;
      memcpy(chunk + length, &bits, sizeof bits);
      length += sizeof bits;
    }
    for (size_t at = 0; at < length; at += BLOCK) absorb(state, chunk + at);
  }
  for (int at = 0; at < 8; at++) state[at] = htobe32(state[at]);
  memcpy(digest, state, SHA256_BYTES);
  return true;
}
