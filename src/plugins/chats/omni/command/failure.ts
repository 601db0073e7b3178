import { OmniApiError } from "./api.ts";

/** Ends a command with a message for the turn. */
export class CommandFailure extends Error {
  override readonly name = "CommandFailure";

  constructor(
    message: string,
    readonly extra: {
      exitCode?: number;
      details?: unknown;
      /** For the record only. It may say what the turn must not learn, such as whose an id is. */
      refusal?: string;
    } = {},
  ) {
    super(message);
  }
}

/** For `.catch`: an API error becomes a failure in the real CLI's words. */
export function failing(prefix: string, exitCode?: number): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof OmniApiError)) throw error;
    const details = { code: error.code, status: error.status };
    throw new CommandFailure(`${prefix}: ${error.message}`, { exitCode, details });
  };
}
