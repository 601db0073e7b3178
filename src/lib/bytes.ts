/**
 * Gathers a stream's bytes in one growing buffer. A list of chunks would not do: a sender chooses
 * their size, and a chunk of one byte costs some 400 in memory, which no limit on bytes would see.
 */
export class ByteCollector {
  #buffer = Buffer.alloc(0);
  length = 0;

  /** The length that the sender announced spares the last copies. It counts only once an eighth has come. */
  constructor(private readonly announced = 0) {}

  push(chunk: Uint8Array): void {
    const needed = this.length + chunk.length;
    if (needed > this.#buffer.length) {
      const isNear = needed <= this.announced && this.announced <= needed * 8;
      const larger = Buffer.allocUnsafe(
        isNear ? this.announced : Math.max(needed, Math.ceil(this.#buffer.length * 1.5)),
      );
      this.#buffer.copy(larger, 0, 0, this.length);
      this.#buffer = larger;
    }
    this.#buffer.set(chunk, this.length);
    this.length = needed;
  }

  peek(): Buffer {
    return this.#buffer.subarray(0, this.length);
  }

  /** Hands over what was gathered, and starts again. */
  take(): Buffer {
    const bytes = this.peek();
    [this.#buffer, this.length] = [Buffer.alloc(0), 0];
    return bytes;
  }
}

/** Reads a whole stream. Resolves to undefined, and reads no further, once it is over `max` bytes. */
export async function readUpTo(
  stream: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
  max: number,
): Promise<Buffer | undefined> {
  const bytes = new ByteCollector();
  for await (const chunk of stream) {
    if (bytes.length + chunk.length > max) return undefined;
    bytes.push(chunk);
  }
  return bytes.take();
}
