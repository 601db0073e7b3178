import type { Price } from "../../../config/schema/file.ts";
import type { Caps } from "../../../core/types/trigger.ts";
import type { Usage } from "./rules.ts";

/** Named as the caps are. */
export type Spend = Required<Caps>;

export interface PlannedCall {
  /** An estimate: only the provider can count them. */
  input: number;
  maxOutput: number;
  price?: Price;
}

export type Fit = { fits: true; maxOutput: number; reserved: Spend } | { fits: false; cap: keyof Caps };

/** The least that the Responses API accepts as a limit. */
const MIN_OUTPUT_TOKENS = 16;
const BYTES_PER_TOKEN = 4;

export function estimateTokens(bytes: number): number {
  return Math.ceil(bytes / BYTES_PER_TOKEN);
}

/**
 * What a call that never reported its end may have used. The usual estimate would not do: an agent
 * could send dense text, hang up before the count arrives, and pay for a quarter of it.
 */
export function worstCase(seen: Usage, requestBytes: number, maxOutput: number): Usage {
  const inputIsKnown = seen.input + seen.cacheRead + seen.cacheWrite > 0;
  return {
    ...seen,
    input: inputIsKnown ? seen.input : requestBytes,
    output: Math.max(seen.output, maxOutput),
  };
}

export function costOf({ input, output, cacheRead, cacheWrite }: Usage, price: Price): number {
  const cached =
    cacheRead * (price.cache_read ?? price.input) + cacheWrite * (price.cache_write ?? 2 * price.input);
  return (input * price.input + output * price.output + cached) / 1e6;
}

export function spendOf(usage: Usage, price: Price | undefined): Spend {
  const tokens = usage.input + usage.output + usage.cacheRead + usage.cacheWrite;
  return { model_calls: 1, tokens, spend: price ? costOf(usage, price) : 0 };
}

export function combine(a: Spend, b: Spend, sign: 1 | -1 = 1): Spend {
  return {
    model_calls: a.model_calls + sign * b.model_calls,
    tokens: a.tokens + sign * b.tokens,
    spend: a.spend + sign * b.spend,
  };
}

/** Whether one more call fits under the caps, and how long its answer may then be. */
export function fitCall(caps: Caps, used: Spend, { input, maxOutput, price }: PlannedCall): Fit {
  if (used.model_calls >= (caps.model_calls ?? Infinity)) return { fits: false, cap: "model_calls" };
  const byTokens = (caps.tokens ?? Infinity) - used.tokens - input;
  if (byTokens < MIN_OUTPUT_TOKENS) return { fits: false, cap: "tokens" };

  const usage = { input, output: 0, cacheRead: 0, cacheWrite: 0 };
  const dollars = (caps.spend ?? Infinity) - used.spend - spendOf(usage, price).spend;
  const bySpend = price?.output ? Math.floor((dollars * 1e6) / price.output) : Infinity;
  if (dollars < 0 || bySpend < MIN_OUTPUT_TOKENS || (caps.spend !== undefined && !price))
    return { fits: false, cap: "spend" };

  const output = Math.min(maxOutput, byTokens, bySpend);
  return { fits: true, maxOutput: output, reserved: spendOf({ ...usage, output }, price) };
}

export function capReason(caps: Caps, cap: keyof Caps, period: "turn" | "day"): string {
  const amount = {
    model_calls: `${caps.model_calls} model calls`,
    tokens: `${caps.tokens} tokens`,
    spend: `$${caps.spend}`,
  }[cap];
  return period === "turn"
    ? `The turn reached its cap of ${amount}. If it needs more, raise limits.${cap}.`
    : `The trigger reached its cap of ${amount} for this UTC day. If it needs more, raise limits.daily.${cap}.`;
}
