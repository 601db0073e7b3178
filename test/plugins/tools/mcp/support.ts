import { spawn } from "node:child_process";
import { onTestFinished } from "vitest";
import { installPath } from "../../../../src/lib/install.ts";
import { until } from "../../../support/project.ts";
import { freePort } from "../../../support/upstream.ts";

export const FILESYSTEM = installPath("node_modules/.bin/mcp-server-filesystem");
export const EVERYTHING = installPath("node_modules/.bin/mcp-server-everything");
export const TOKEN = "made-up-server-token-0123456789";

/** A shell line that posts a body to a server, as barely as curl can. */
export const post = (server: string, body: string) =>
  `curl -sS -d '${body}' "$BULKHEAD_MCP_${server.toUpperCase()}"`;
export const rpc = (server: string, method: string, params?: object) =>
  post(server, JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }));
export const call = (server: string, name: string, args: object = {}) =>
  rpc(server, "tools/call", { name, arguments: args });

/** A trigger with curl, the scope `pr`, and these MCP rules. */
export const trigger = (mcp: object) => ({
  agent: "shell",
  scope: { pr: { from: "pr", type: "integer" } },
  allow: { commands: ["curl **"], mcp },
});

/** Runs the named shell lines in one turn for PR 17. Each must print one line of JSON. */
export async function ask(bulkhead, lines: Record<string, string>) {
  const run = await bulkhead.sh("t", Object.values(lines).join("\n"), { pr: 17 });
  const printed = run.stdout.trim().split("\n");
  const names = Object.keys(lines);
  if (printed.length !== names.length) throw new Error(`${run.turn.reason}\n${run.stdout}\n${run.stderr}`);
  const answers = Object.fromEntries(names.map((name, at) => [name, JSON.parse(printed[at])]));
  return { ...run, answers, codes: run.refusals.map(({ code }) => code) };
}

export const textOf = (answer) => answer.result.content.map(({ text }) => text).join("\n");
export const namesOf = (items) => items.map(({ name }) => name).sort();

export async function everythingOverHttp() {
  const port = await freePort();
  const child = spawn(process.execPath, [EVERYTHING, "streamableHttp"], { env: { PORT: String(port) } });
  onTestFinished(() => void child.kill("SIGKILL"));
  let said = "";
  child.stdout.resume();
  child.stderr.on("data", (chunk) => (said += chunk));
  await until(() => said.includes("listening"), "server-everything to listen");
  return `http://127.0.0.1:${port}/mcp`;
}
