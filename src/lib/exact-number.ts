/** A JSON number that a double would change, such as a 19-digit id. */
export class ExactNumber {
  readonly #text: string;

  constructor(text: string) {
    this.#text = text;
  }

  /** The number as it was written. */
  toString(): string {
    return this.#text;
  }

  /** JSON.stringify keeps the digits, in quotes. `writeJson` writes them as a number. */
  toJSON(): string {
    return this.#text;
  }
}

const NUMBER = /^(-?)(0|[1-9]\d*)(?:\.(\d+))?(?:e([+-]?\d{1,15}))?$/i;

/** One text for all spellings of a number, so that 10.50 and 1.05e1 meet. Undefined if JSON spells none so. */
export function numberKey(text: string): string | undefined {
  const [, sign, whole, fraction = "", exponent = "0"] = NUMBER.exec(text) ?? [];
  if (whole === undefined) return undefined;
  const digits = (whole + fraction).replace(/^0+/, "");
  let end = digits.length;
  while (digits[end - 1] === "0") end--;
  const power = Number(exponent) - fraction.length + digits.length - end;
  return end === 0 ? "0" : `${sign}${digits.slice(0, end)}e${power}`;
}

/** Whether a JSON number is still itself when it is read as a double and written out again. */
export function fitsDouble(text: string): boolean {
  const value = Number(text);
  if (/^-?\d+$/.test(text)) return Number.isSafeInteger(value);
  const key = numberKey(text);
  return key !== undefined && key === numberKey(String(value));
}
