import { Duplex } from "node:stream";
import fc from "fast-check";
import { expect } from "vitest";
import { commandListener } from "../../src/core/sandbox/commands.ts";
import { readSightings } from "../../src/core/sandbox/sightings.ts";
import {
  encodeFrame,
  type Frame,
  FrameDecoder,
  Message,
  ProtocolError,
} from "../../src/core/sandbox/wire.ts";
import { damaged, numbers, sanitized } from "./sanitized.ts";
import { coprocess, fuzz } from "./support.ts";

const program = sanitized(["test/fuzz/echo.c", "warden/enforce/wire.c"], ["-Wl,--wrap=_exit"]);
const echoInC = coprocess([program]);

/** As in echo.c. */
const fieldsOf = (type: number) => (type === 0 ? [] : [...type.toString(4)].reverse().map(Number));
const bytes = fc.uint8Array({ maxLength: 20 }).map((some) => Buffer.from(some));
const FIELDS = [bytes, numbers, fc.string(), fc.array(fc.string(), { maxLength: 3 })];
const frames = fc
  .nat(255)
  .chain((type) =>
    fc.tuple(...fieldsOf(type).map((kind) => FIELDS[kind])).map((fields) => encodeFrame(type, ...fields)),
  );
const joined = (some: fc.Arbitrary<Buffer>) =>
  fc.array(some, { maxLength: 4 }).map((all) => Buffer.concat(all));

function echo(frame: Frame) {
  const string = () => {
    const text = frame.bytes();
    if (text.includes(0)) throw new ProtocolError("a C string holds no NUL");
    return text;
  };
  const strings = () => {
    const all = [frame.number()];
    while (all.length <= all[0]) all.push(string());
    return all;
  };
  const readers = [() => frame.bytes(), () => frame.number(), string, strings];
  return encodeFrame(frame.type, ...fieldsOf(frame.type).flatMap((kind) => readers[kind]()));
}

/** Undefined when the protocol's own error refuses the input. Any other error is a fault. */
function unlessRefused<T>(read: () => T) {
  try {
    return read();
  } catch (error) {
    if (error instanceof ProtocolError) return undefined;
    throw error;
  }
}

fuzz(
  "C and TypeScript read a stream alike",
  fc.tuple(damaged(joined(frames)), fc.nat(255)),
  async ([stream, size]) => {
    const ours = unlessRefused(() => {
      const decoder = new FrameDecoder();
      const whole = [];
      for (let at = 0; at < stream.length; at += size + 1)
        whole.push(...decoder.push(stream.subarray(at, at + size + 1)));
      return Buffer.concat(whole.map(echo)).toString("hex");
    });
    expect(await echoInC(Buffer.from([size, ...stream]).toString("hex"))).toBe(ours ?? "malformed");
    return true;
  },
  2000,
);

const sighting = fc.tuple(numbers, fc.string(), fc.string(), fc.boolean());
const seen = fc.array(sighting, { maxLength: 3 }).map((some) => encodeFrame(Message.Seen, ...some.flat()));

fuzz("the warden's sightings are read or refused", damaged(seen), (stream) => {
  const read = unlessRefused(() =>
    new FrameDecoder().push(stream).flatMap((frame) => [...readSightings(frame)]),
  );
  for (const { kind } of read ?? []) expect(kind).toMatch(/^[a-z_]+$/);
  return Boolean(read?.length);
});

const MAX_BYTES = 10;
const answers = fc.oneof(
  bytes.map((file) => Buffer.concat([encodeFrame(Message.File, "in", file), encodeFrame(Message.Done, 0)])),
  numbers.map((errno) => encodeFrame(Message.Done, errno)),
  frames,
);
const calls = fc
  .tuple(bytes, joined(answers))
  .map(([words, rest]) => Buffer.concat([encodeFrame(Message.Call, "copy", words), rest]));

fuzz(
  "an in-turn command's door always hangs up, and takes no file over its limit",
  damaged(calls),
  async (stream) => {
    let file: Buffer | undefined;
    const copy = async (call) => {
      await call.writeFile("out", (file = await call.readFile("in", MAX_BYTES)));
      return { exitCode: 0, stdout: "", stderr: "" };
    };
    const decoder = new FrameDecoder();
    const sent: Frame[] = [];
    const socket = new Duplex({
      read() {},
      write: (chunk, _, done) => (sent.push(...decoder.push(chunk)), done()),
    });
    socket.on("error", () => undefined).push(stream);
    socket.push(null);
    await new Promise((destroySoon) =>
      commandListener(new Map([["copy", copy]])).onConnection(Object.assign(socket, { destroySoon })),
    );
    expect(file?.length ?? 0).toBeLessThanOrEqual(MAX_BYTES);
    const said = sent
      .filter(({ type }) => type === Message.Output)
      .map((frame) => (frame.number(), frame.text()));
    expect(said.join("")).not.toContain("the broker failed");
    return file !== undefined;
  },
);
