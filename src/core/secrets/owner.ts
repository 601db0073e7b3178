import type { Origin } from "../types/request.ts";

/** The part of the config that declares a secret. `upstream` is the proxy, which serves every turn. */
export type Owner = `${"triggers" | "agents" | "mcp_servers"}.${string}` | "upstream" | "host";

/** Whose a secret is, and where the host may send it. */
export interface SecretUse {
  owner: Owner;
  /** As rules name them: a host may hold a wildcard or a placeholder. */
  sentTo: readonly Origin[];
}

export const HOST_USE: SecretUse = { owner: "host", sentTo: [] };

/** What of a trigger says whose secrets its turns use. */
export interface SecretUser {
  name: string;
  agent: { name: string };
  rules: { mcp?: readonly { server: string }[] };
}

/** A turn's own secrets: its trigger's, its agent's, its MCP servers' and the proxy's. */
export function ownersOfTurn({ name, agent, rules }: SecretUser): Owner[] {
  const servers = (rules.mcp ?? []).map(({ server }): Owner => `mcp_servers.${server}`);
  return [`triggers.${name}`, `agents.${agent.name}`, ...servers, "upstream"];
}

export function ownersOfServer(name: string): Owner[] {
  return [`mcp_servers.${name}`, "upstream"];
}

export function isSentTo({ sentTo }: SecretUse, origin: Origin): boolean {
  return sentTo.some(
    ({ scheme, host, port }) =>
      scheme === origin.scheme && port === origin.port && mayName(host, origin.host),
  );
}

/** Whether any scope could make the pattern name this host. */
function mayName(pattern: string, host: string): boolean {
  const [first = "", ...later] = pattern.split(/\*|\{\{[^}]*\}\}/);
  const last = later.at(-1);
  return last === undefined ? host === pattern : host.startsWith(first) && host.endsWith(last);
}
