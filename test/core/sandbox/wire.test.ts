import fc from "fast-check";
import { expect, test } from "vitest";
import { encodeFrame, FrameDecoder, MAX_WORDS, ProtocolError } from "../../../src/core/sandbox/wire.ts";

test("frames arrive whole, however the stream is cut", () => {
  const frames = fc.array(
    fc.record({ type: fc.nat(255), number: fc.nat(), text: fc.string({ unit: "grapheme" }) }),
  );
  const property = fc.property(frames, fc.integer({ min: 1, max: 40 }), (sent, size) => {
    const bytes = Buffer.concat(sent.map(({ type, number, text }) => encodeFrame(type, number, text)));
    const decoder = new FrameDecoder();
    const received = [];
    for (let at = 0; at < bytes.length; at += size)
      received.push(...decoder.push(bytes.subarray(at, at + size)));
    expect(
      received.map((frame) => ({ type: frame.type, number: frame.number(), text: frame.text() })),
    ).toEqual(sent);
  });
  fc.assert(property, { seed: 1 });
});

test("a frame that claims too much is refused before it is held", () => {
  expect(() => new FrameDecoder(100).push(Buffer.from([101, 0, 0, 0]))).toThrow(ProtocolError);
  const [short] = new FrameDecoder().push(encodeFrame(1, 99));
  expect(() => short.bytes()).toThrow(ProtocolError);
});

test("a list of words has a limit", () => {
  const wordsIn = (count: number) => new FrameDecoder().push(encodeFrame(1, Buffer.alloc(count)))[0].words();
  expect(wordsIn(MAX_WORDS)).toHaveLength(MAX_WORDS);
  expect(() => wordsIn(MAX_WORDS + 1)).toThrow(ProtocolError);
});

test("a frame that trickles in does not keep its chunks", () => {
  const decoder = new FrameDecoder();
  const chunk = Buffer.alloc(1);
  const frames = [...encodeFrame(1, "trickled")].flatMap((byte) => decoder.push(chunk.fill(byte)));
  expect(frames.map((frame) => frame.text())).toEqual(["trickled"]);
});
