/** The exit codes of every command. */
export const EXIT = { ok: 0, failure: 1, usage: 2, refused: 3 } as const;

/** An error whose message is fit for the operator: it names the cause and the fix, and holds no secret. */
export class BulkheadError extends Error {
  override readonly name: string = "BulkheadError";

  constructor(
    readonly code: string,
    message: string,
    readonly exitCode: number = EXIT.failure,
  ) {
    super(message);
  }
}

export class UsageError extends BulkheadError {
  constructor(message: string) {
    super("usage", message, EXIT.usage);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}
