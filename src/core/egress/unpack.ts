import type { Transform } from "node:stream";
import { createBrotliDecompress, createGunzip, createInflate, type Zlib } from "node:zlib";

const DECODERS = new Map<string, () => Transform & Zlib>([
  ["gzip", createGunzip],
  ["x-gzip", createGunzip],
  ["deflate", createInflate],
  ["br", createBrotliDecompress],
]);
const MAX_ENCODINGS = 3;
/** Deflate cannot reach this, so no answer that is gzipped once is ever over it. */
const MAX_RATIO = 1100;
const FREE_BYTES = 64 * 2 ** 20;

export function canUnpack(encodings: readonly string[]): boolean {
  return encodings.length <= MAX_ENCODINGS && encodings.every((name) => DECODERS.has(name));
}

/** Unpacks a body chunk by chunk, and says when all that a chunk holds has come out. */
export class Unpacker {
  readonly #layers: Layer[];
  #packed = 0;
  #unpacked = 0;

  /** The encodings are in the order in which they were applied. */
  constructor(encodings: readonly string[]) {
    this.#layers = encodings.toReversed().map((name) => new Layer(name));
  }

  /** Yields the chunk at depth 0, then what it unpacks to at each depth. No chunk ends the body. */
  async *feed(chunk: Buffer | undefined, depth = 0): AsyncGenerator<[depth: number, bytes: Buffer]> {
    if (chunk) {
      if (depth === 0) this.#packed += chunk.length;
      else this.#unpacked += chunk.length;
      if (this.#unpacked > FREE_BYTES + MAX_RATIO * this.#packed)
        throw new Error(`its answer unpacks to over ${MAX_RATIO} times its size`);
      yield [depth, chunk];
    }
    const layer = this.#layers[depth];
    // An empty body is empty in any encoding.
    if (!layer || this.#packed === 0) return;
    for await (const bytes of layer.feed(chunk)) yield* this.feed(bytes, depth + 1);
    if (!chunk) yield* this.feed(undefined, depth + 1);
  }

  close(): void {
    for (const layer of this.#layers) layer.close();
  }
}

export async function* unpacked(
  body: AsyncIterable<Buffer>,
  encodings: readonly string[],
): AsyncGenerator<Buffer> {
  const unpacker = new Unpacker(encodings);
  async function* plain(chunk: Buffer | undefined): AsyncGenerator<Buffer> {
    for await (const [depth, bytes] of unpacker.feed(chunk)) if (depth === encodings.length) yield bytes;
  }
  try {
    for await (const chunk of body) yield* plain(chunk);
    yield* plain(undefined);
  } finally {
    unpacker.close();
  }
}

class Layer {
  readonly #decoder: Transform & Zlib;
  #fed = 0;
  #wake = (): void => undefined;

  constructor(private readonly name: string) {
    const create = DECODERS.get(name);
    if (!create) throw new Error(`There is no decoder for ${name}.`);
    this.#decoder = create();
    for (const event of ["readable", "error", "close"]) this.#decoder.on(event, () => this.#wake());
  }

  async *feed(chunk: Buffer | undefined): AsyncGenerator<Buffer> {
    const decoder = this.#decoder;
    const hasEnded = decoder.bytesWritten < this.#fed;
    this.#fed += chunk?.length ?? 0;
    if (!hasEnded) yield* this.#decode(chunk);
    // A decoder ignores what follows its end, and so would the search. Archivers pad with zeros.
    const unread = Math.min(this.#fed - decoder.bytesWritten, chunk?.length ?? 0);
    if (chunk?.subarray(chunk.length - unread).some((byte) => byte !== 0))
      throw new Error(`its answer goes on after the end of its ${this.name} data`);
  }

  close(): void {
    this.#decoder.destroy();
  }

  async *#decode(chunk: Buffer | undefined): AsyncGenerator<Buffer> {
    const decoder = this.#decoder;
    let isTaken = false;
    if (chunk)
      decoder.write(chunk, () => {
        isTaken = true;
        this.#wake();
      });
    else decoder.end();
    for (;;) {
      if (decoder.errored)
        throw new Error(`its answer is not valid ${this.name}: ${decoder.errored.message}`);
      const bytes = decoder.read() as Buffer | null;
      if (bytes) yield bytes;
      else if (isTaken || decoder.readableEnded || decoder.destroyed) return;
      else await new Promise<void>((resolve) => (this.#wake = resolve));
    }
  }
}
