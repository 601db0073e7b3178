import { z } from "zod";
import type { AgentInput } from "./agent.ts";
import {
  address,
  block,
  count,
  duration,
  filledText,
  type InputOf,
  money,
  name,
  secretSource,
} from "./fields.ts";
import type { TriggerInput } from "./trigger.ts";

/** Reserved on Debian and unused elsewhere, so no other program runs under it. */
export const DEFAULT_SANDBOX_UID = 65533;

const price = block({
  input: money,
  output: money,
  cache_read: money.optional().describe("Default: as input."),
  cache_write: money.optional().describe("Default: twice the input price."),
});

export const fileKeys = {
  version: z.literal([1, "1"]).describe("The format of this file."),
  listen: address.prefault("127.0.0.1:7420").describe("For webhooks only: the side that faces outsiders."),
  console: address.prefault("127.0.0.1:7421").describe("For operators."),
  data: filledText.default("./.bulkhead").describe("The data folder. Paths are relative to this file."),
  database: secretSource.optional().describe("The URL of a PostgreSQL database, for several hosts."),
  concurrency: count(1, 10_000).prefault(4).describe("How many turns this host runs at once."),
  queue: count(1, 100_000_000).prefault(100_000).describe("How many turns of one trigger may wait."),
  upstream: block({
    proxy: z
      .union([filledText, secretSource])
      .optional()
      .describe("An HTTP proxy's URL. One with a login is a secret."),
    no_proxy: z
      .array(filledText)
      .default([])
      .describe("Hosts reached directly: git.example, or *.example.com."),
    ca: filledText.optional().describe("A PEM file of further certificate authorities to trust."),
    silence: duration(100).prefault("10m").describe("How long a server may send nothing."),
  }).prefault({}),
  sandbox: block({
    uid: count(1, 2 ** 31)
      .prefault(DEFAULT_SANDBOX_UID)
      .describe("The uid of turns when the host runs as root."),
    cgroups: z.boolean().default(true).describe("Use cgroups for limits, where the host allows."),
  }).prefault({}),
  grants: block({
    answer_within: duration(100).prefault("1h").describe("How long a request waits for a person."),
    use_within: duration(100).prefault("60s").describe("How long an approval stays usable."),
  }).prefault({}),
  prices: z.record(z.string(), price).default({}).describe("By model, in US dollars for a million tokens."),
};

export function fileSchema(added: z.ZodRawShape, agent: z.ZodType, trigger: z.ZodType): z.ZodType {
  return block({
    ...fileKeys,
    ...added,
    agents: z.record(name, agent).default({}),
    triggers: z.record(name, trigger).default({}),
  });
}

export interface FileInput extends InputOf<typeof fileKeys> {
  agents: Record<string, AgentInput>;
  triggers: Record<string, TriggerInput>;
}

export type Price = z.output<typeof price>;
export type Address = z.output<typeof address>;
