import { expect, test } from "vitest";
import { ByteCollector } from "../../src/lib/bytes.ts";

const chunk = Buffer.alloc(10_000, "abc");

test.each([0, 15_000, 30_000, 70_000])(
  "30,000 bytes are gathered whole when %i were announced",
  (announced) => {
    const bytes = new ByteCollector(announced);
    for (let count = 0; count < 3; count++) bytes.push(chunk);
    expect(bytes.take().equals(Buffer.concat([chunk, chunk, chunk]))).toBe(true);
  },
);

test("a length that is only announced takes no memory", () => {
  const bytes = new ByteCollector(25 * 2 ** 20);
  bytes.push(chunk);
  expect(bytes.peek().buffer.byteLength).toBe(chunk.length);
});
