import type { Json } from "../../../lib/json.ts";
import type { Body, Target } from "../../types/request.ts";

// Some forges drop every \r before they look, and fold case beyond ASCII. Only `//`, `/*` and `/ ` are no command.
const COMMAND_LINE = /(^|\n)[^\S\n]*\/\r*[^/*\s]/;

export const SLASH_COMMAND_CAUSE =
  "a line of its text starts with a slash, which the server or a bot could run as a command, like /approve. " +
  "Send JSON in which each such line starts with something else, such as a backtick";

/** A body that is not JSON cannot be searched, so it counts. */
export function mayHoldSlashCommand(target: Target, body: Body): boolean {
  if (holdsCommand(target.query)) return true;
  return body.kind === "json" ? holdsCommand(body.value) : body.kind !== "none";
}

function holdsCommand(value: Json): boolean {
  if (typeof value === "string") return COMMAND_LINE.test(value);
  return typeof value === "object" && value !== null && Object.values(value).some(holdsCommand);
}
