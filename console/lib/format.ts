import type { Turn } from "../../src/core/types/turn.ts";
import { formatDuration } from "../../src/lib/units.ts";

export const plural = (count: number, one: string, many = `${one}s`): string =>
  `${count.toLocaleString()} ${count === 1 ? one : many}`;

export const capital = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

export const dollars = (amount: number): string => `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`;

export function relative(time: number, now: number): string {
  const minutes = Math.floor(Math.abs(time - now) / 60_000);
  if (minutes < 1) return time > now + 5000 ? "in under a minute" : "just now";
  if (minutes >= 7 * 1440) return new Date(time).toLocaleDateString([], { dateStyle: "medium" });
  const span =
    minutes < 60
      ? `${minutes} min`
      : minutes < 1440
        ? `${Math.floor(minutes / 60)} h`
        : plural(Math.floor(minutes / 1440), "day");
  return time > now ? `in ${span}` : `${span} ago`;
}

export const clock = (time: number): string => new Date(time).toLocaleTimeString([], { hourCycle: "h23" });

export function runTime({ started_at: started, ended_at: ended }: Turn, now: number): string | undefined {
  if (started === null) return undefined;
  if (ended !== null) return formatDuration(Math.max(0, Date.parse(ended) - Date.parse(started)));
  return formatDuration(Math.max(1, Math.round((now - Date.parse(started)) / 1000)) * 1000);
}

export function tokensOf({ usage }: Turn): number | undefined {
  if (!usage) return undefined;
  return usage.input_tokens + usage.output_tokens + usage.cache_read_tokens + usage.cache_write_tokens;
}

/** JSON text with indentation. Numbers keep their spelling and repeated keys stay, which parsing would change. */
export function indentJson(text: string): string {
  let depth = 0;
  const line = (change: number): string => `\n${"  ".repeat(Math.max(0, Math.min(20, (depth += change))))}`;
  return text.replace(/"(?:[^"\\]|\\.)*"?|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/gs, (token) => {
    if (token === "{" || token === "[") return token + line(1);
    if (token === "}" || token === "]") return line(-1) + token;
    if (token === ",") return token + line(0);
    return token === ":" ? ": " : token.trim();
  });
}
