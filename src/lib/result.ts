/** The outcome of reading outside input. A failure is a value, with a reason that a person can act on. */
export type Result<T> = { ok: true; value: T } | Failure;
export type Failure = { ok: false; reason: string };

export function ok<T>(value: T): Result<T> {
  return { ok: true, value };
}

export function fail(reason: string): Failure {
  return { ok: false, reason };
}
