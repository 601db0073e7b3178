import { readFileSync, statSync } from "node:fs";
import { userInfo } from "node:os";
import { type Command, InvalidArgumentError, Option } from "commander";
import { readUpTo } from "../../lib/bytes.ts";
import { codeOf, messageOf, UsageError } from "../../lib/errors.ts";

/** Bulkhead's own failure, when a command's exit code passes through. */
export const EXIT_OWN_FAILURE = 125;
const MAX_PAYLOAD_BYTES = 25 * 2 ** 20;

export interface Globals {
  config: string;
  json?: boolean;
}

/** A command's options with those that all have. Commander has checked them against the definition. */
export function optionsOf<Own>(command: Command): Own & Globals {
  return command.optsWithGlobals<Globals>() as Own & Globals;
}

export function limitOption(fallback = 50, description = "how many to show"): Option {
  return new Option("--limit <n>", description).default(fallback).argParser((value) => {
    if (/^[1-9]\d{0,6}$/.test(value)) return Number(value);
    throw new InvalidArgumentError("Give a whole number from 1 to 9999999.");
  });
}

/** The owner of the data folder counts as an admin, and is recorded by name. */
export function operatorName(): string {
  try {
    return process.env.SUDO_USER
      ? `${userInfo().username} (sudo by ${process.env.SUDO_USER})`
      : userInfo().username;
  } catch {
    return `uid ${process.getuid?.()}`;
  }
}

/** Reads `--payload FILE`. The name `-` is stdin. */
export async function readPayloadFile(file: string): Promise<Buffer> {
  try {
    if (file !== "-" && file !== "/dev/stdin") {
      if (statSync(file).size > MAX_PAYLOAD_BYTES) throw new Error("it is over 25 MiB");
      return readFileSync(file);
    }
    const bytes = await readUpTo(process.stdin, MAX_PAYLOAD_BYTES);
    if (!bytes) throw new Error("it is over 25 MiB");
    return bytes;
  } catch (error) {
    throw new UsageError(
      `The payload ${file} cannot be read: ${codeOf(error) === "ENOENT" ? "it does not exist" : messageOf(error)}.`,
    );
  }
}
