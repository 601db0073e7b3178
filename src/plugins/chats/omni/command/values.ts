import { quote } from "../../../../lib/text.ts";
import { flagOf, type Invocation } from "./argv.ts";
import { CommandFailure } from "./failure.ts";

export function invalid(name: string, value: string, wanted: string): CommandFailure {
  return new CommandFailure(`Invalid --${name} ${quote(value)}. ${wanted}`);
}

export function required<T>(value: T | undefined, message: string): T {
  if (value === undefined || value === "") throw new CommandFailure(message);
  return value;
}

export function numberOf(call: Invocation, name: string, min: number, max: number): number | undefined {
  const text = flagOf(call, name);
  if (text === undefined) return undefined;
  const value = text.trim() === "" ? NaN : Number(text);
  if (value >= min && value <= max) return value;
  throw invalid(name, text, `Must be a number between ${min} and ${max}.`);
}

export function integerOf(call: Invocation, name: string, min: number, max: number): number | undefined {
  const value = numberOf(call, name, min, max);
  if (value === undefined || Number.isInteger(value)) return value;
  throw invalid(name, String(value), "Must be an integer.");
}

export function choiceOf(call: Invocation, name: string, choices: readonly string[]): string | undefined {
  const text = flagOf(call, name);
  if (text === undefined) return undefined;
  if (choices.includes(text.toLowerCase())) return text.toLowerCase();
  throw invalid(name, text, `Allowed: ${choices.join(", ")}`);
}

/** A voice's or model's name, which Omni puts into the path of a request that carries its provider key. */
export function nameOf(call: Invocation, name: string): string | undefined {
  const text = flagOf(call, name);
  if (text === undefined || /^\w[\w.-]{0,99}$/.test(text)) return text;
  throw invalid(name, text, "Use letters, digits, dots and dashes.");
}

const UNIT_MS: Record<string, number> = { d: 86_400_000, h: 3_600_000, m: 60_000 };

/** The moment that `--since 7d` stands for. */
export function sinceOf(text: string, now: number): Date {
  const [, amount, unit = ""] = /^(\d{1,5})([dhm])$/.exec(text) ?? [];
  const ms = UNIT_MS[unit];
  if (ms === undefined) throw invalid("since", text, 'Use a format like "7d", "24h" or "30m".');
  return new Date(now - Number(amount) * ms);
}

export function webUrlOf(name: string, text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return url.href;
  throw invalid(name, text, "Use an http or https URL with no user name in it.");
}
