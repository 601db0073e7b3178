const NOTHING = Buffer.alloc(0);
const GRAM = 4;
/** How much of a form decides whether a tail is held back, and so can be learnt by watching. */
const LEAD = 3;

/**
 * Finds many byte strings in one pass, at a cost that does not grow with their number. Every form
 * is at least `stride + 3` bytes long, so looking at four bytes in each `stride` cannot miss one.
 */
export class FormIndex {
  readonly #forms: Buffer[];
  readonly #stride: number;
  readonly #longest: number;
  readonly #maybe = new Uint8Array(2 ** 16);
  readonly #grams = new Map<number, { form: Buffer; offset: number }[]>();
  readonly #byFirstByte = Array<Buffer[] | undefined>(256).fill(undefined);

  constructor(forms: readonly string[]) {
    this.#forms = forms.map((form) => Buffer.from(form));
    this.#longest = Math.max(0, ...this.#forms.map((form) => form.length));
    this.#stride = Math.min(32, ...this.#forms.map((form) => form.length - GRAM + 1));
    for (const form of this.#forms) {
      (this.#byFirstByte[form.readUInt8(0)] ??= []).push(form);
      for (let offset = 0; offset < this.#stride; offset++) {
        const gram = form.readInt32LE(offset);
        this.#maybe[slot(gram)] = 1;
        this.#grams.set(gram, [...(this.#grams.get(gram) ?? []), { form, offset }]);
      }
    }
  }

  find(data: Buffer): [start: number, end: number][] {
    const found: [number, number][] = [];
    if (this.#forms.length === 0) return found;
    const view = new DataView(data.buffer, data.byteOffset, data.length);
    for (let at = 0; (at = nextCandidate(view, at, this.#stride, this.#maybe)) !== -1; at += this.#stride) {
      for (const { form, offset } of this.#grams.get(view.getInt32(at, true)) ?? []) {
        const [start, end] = [at - offset, at - offset + form.length];
        if (start >= 0 && end <= data.length && form.compare(data, start, end) === 0)
          found.push([start, end]);
      }
    }
    return found;
  }

  /**
   * Where the longest tail that could begin a form starts. A turn sees what is held back. If that
   * depended on each byte, a server of the attacker's could have any secret spelled out, one guess
   * after another. So past the lead, a tail is compared only in whole lines.
   */
  startOfPartial(data: Buffer): number {
    let lineStart = data.length;
    const earliest = Math.max(0, data.length - this.#longest);
    while (lineStart > earliest && (data[lineStart - 1] ?? 0) >= 0x20) lineStart--;
    for (let at = earliest; at < data.length; at++) {
      const forms = this.#byFirstByte[data[at] ?? 0];
      if (!forms) continue;
      const end = Math.min(data.length, Math.max(at + LEAD, lineStart));
      for (const form of forms)
        if (at + form.length > data.length && form.compare(data, at, end, 0, end - at) === 0) return at;
    }
    return data.length;
  }
}

/** Every download passes through this loop, so it stands alone, where it compiles to a few instructions. */
function nextCandidate(view: DataView, from: number, stride: number, maybe: Uint8Array): number {
  for (let at = from, last = view.byteLength - GRAM; at <= last; at += stride)
    if (maybe[slot(view.getInt32(at, true))] === 1) return at;
  return -1;
}

function slot(gram: number): number {
  return Math.imul(gram, 0x9e3779b1) >>> 16;
}

/**
 * Overwrites secrets in a stream with asterisks, wherever its chunks end. The length stays the
 * same. Only a tail that could begin a secret is held back, so a stream of events is not delayed.
 */
export class Scrubber {
  #held: Buffer = NOTHING;
  /** The parts of `#held` that belong to secrets already found. */
  #heldSecrets: [start: number, end: number][] = [];
  /** Whether any secret was overwritten. */
  found = false;

  constructor(private readonly index: FormIndex) {}

  push(chunk: Buffer): Buffer {
    const data = this.#held.length === 0 ? chunk : Buffer.concat([this.#held, chunk]);
    return this.#release(data, this.index.startOfPartial(data));
  }

  end(): Buffer {
    return this.#release(this.#held, this.#held.length);
  }

  whole(bytes: Buffer): Buffer {
    return this.#release(bytes, bytes.length);
  }

  #release(data: Buffer, cut: number): Buffer {
    const secrets = [...this.#heldSecrets, ...this.index.find(data).filter(([start]) => start < cut)];
    this.#held = data.subarray(cut);
    this.#heldSecrets = secrets.filter(([, end]) => end > cut).map(([, end]) => [0, end - cut]);
    if (secrets.length === 0) return data.subarray(0, cut);
    this.found = true;
    const clean = Buffer.from(data.subarray(0, cut));
    for (const [start, end] of secrets) clean.fill("*", start, Math.min(end, cut));
    return clean;
  }
}
