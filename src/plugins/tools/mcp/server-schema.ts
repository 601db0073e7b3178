import { z } from "zod";
import { allowKeys } from "../../../config/schema/allow.ts";
import {
  argv,
  block,
  count,
  duration,
  filledText,
  type InputOf,
  secretForm,
  size,
  variableName,
} from "../../../config/schema/fields.ts";
import { envSchema, type TriggerInput } from "../../../config/schema/trigger.ts";

declare module "../../../config/schema/file.ts" {
  interface FileInput {
    mcp_servers: Record<string, McpServerInput>;
  }
}

/** It becomes part of a host name, a variable's name and, between double underscores, tools' names. */
const serverName = z
  .string()
  .regex(
    /^(?=.{1,32}$)[a-z][a-z0-9]*([-_][a-z0-9]+)*$/,
    "An MCP server's name has up to 32 lower-case letters and digits, with single - or _ between them.",
  );

const limits = block({
  start: duration(100).prefault("30s").describe("For the server to start and answer."),
  call: duration(100).prefault("60s").describe("For each answer."),
  message: size(1000, 64e6).prefault("4MB").describe("One message from the server."),
  output: size(1000, 256e6).prefault("64MB").describe("All that the server sends after one start."),
  memory: size(16e6, 1e12).prefault("1GB").describe("A stdio server's own memory."),
  processes: count(4, 100_000).prefault(128).describe("Processes and threads."),
  disk: size(1e6, 1e12).prefault("256MB").describe("All writable folders together."),
});

const serverKeys = {
  command: argv.optional().describe("A stdio server: the program and its arguments."),
  url: filledText.optional().describe("A streamable HTTP server."),
  secret: variableName.optional().describe("For `url`: the one of `secrets` that logs in."),
  as: secretForm,
  env: envSchema,
  mounts: z.array(filledText).default([]).describe("Host folders that the server sees read-only."),
  allow: block({ commands: allowKeys.commands, network: allowKeys.network })
    .prefault({})
    .describe("What the server itself may start and send."),
  digests: z
    .record(
      z.string(),
      z.string().regex(/^sha256:[0-9a-f]{64}$/, "Copy the digest that `bulkhead mcp SERVER` prints."),
    )
    .default({})
    .describe("By tool. One whose description or schemas differ is neither listed nor callable."),
  instructions: z.boolean().default(false).describe("Pass the server's own instructions on to the agent."),
  limits: limits.prefault({}).describe("A server that passes one of these fails the call."),
};

export function mcpServersSchema(secrets: z.ZodType): z.ZodType {
  return z
    .record(serverName, block({ ...serverKeys, secrets }))
    .default({})
    .describe(
      "MCP servers whose tools a trigger may allow, by a name of up to 32 lower-case letters and digits, with single - or _ between them.",
    );
}

export type McpServerInput = InputOf<typeof serverKeys> & Pick<TriggerInput, "secrets">;
