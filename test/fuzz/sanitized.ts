// What the fuzzers of the warden's protocol share.
import { execFileSync } from "node:child_process";
import { chmodSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, beforeAll } from "vitest";
import { installPath } from "../../src/lib/install.ts";

// A sandbox has no environment to carry these. The warden frees nothing as it exits.
const OPTIONS = 'const char *__asan_default_options(void) { return "detect_leaks=0"; }\n';

/** Compiles a program under AddressSanitizer and UBSan before the file's tests, and returns its path. */
export function sanitized(sources: string[], flags: string[] = []) {
  const folder = mkdtempSync(join(tmpdir(), "bulkhead-fuzz-"));
  const program = join(folder, "program");
  beforeAll(() => {
    writeFileSync(join(folder, "options.c"), OPTIONS);
    const sanitizers = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-g1", "-no-pie"];
    const files = ["options.c", ...sources.map((source) => installPath(source))];
    execFileSync("cc", [...sanitizers, ...flags, "-o", program, ...files], { cwd: folder });
    chmodSync(program, 0o755);
  });
  afterAll(() => rmSync(folder, { recursive: true }));
  return program;
}

const EDGES = [
  0,
  1,
  4,
  255,
  65536,
  2 ** 30,
  2 ** 31 - 1,
  2 ** 31,
  2 ** 32 - 1,
  80 * 2 ** 20,
  80 * 2 ** 20 + 1,
];
export const numbers = fc.oneof(fc.nat(8), fc.constantFrom(...EDGES));

/** The stream, with a few bytes or 32-bit numbers overwritten, dropped or put in. */
export function damaged(streams: fc.Arbitrary<Buffer>) {
  const number = numbers.map((value) => Buffer.from(new Uint32Array([value]).buffer));
  const edit = fc.oneof(
    fc.tuple(fc.constant(4), number),
    fc.tuple(fc.constant(1), fc.uint8Array({ minLength: 1, maxLength: 1 })),
    fc.tuple(fc.nat(3), fc.uint8Array({ maxLength: 3 })),
  );
  const edits = fc.array(fc.tuple(fc.noBias(fc.nat()), edit), { maxLength: 2 });
  return fc.tuple(streams, edits).map(([stream, some]) =>
    some.reduce((bytes, [at, [length, put]]) => {
      const start = at % (bytes.length + 1);
      return Buffer.concat([bytes.subarray(0, start), put, bytes.subarray(start + length)]);
    }, stream),
  );
}
