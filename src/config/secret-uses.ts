import { parseUrl } from "../core/policy/network/target.ts";
import type { SecretUse } from "../core/secrets/owner.ts";
import type { NetworkRule, Origin } from "../core/types/request.ts";
import type { SecretId } from "../core/types/secret.ts";
import type { Agent, Trigger } from "../core/types/trigger.ts";
import type { McpServer } from "../plugins/tools/mcp/config.ts";
import type { DeclaredSecret } from "./context.ts";

type Route = Origin & Pick<NetworkRule, "secret">;

/** Each secret's owner, and the origins that the host may send it to for a turn. */
export function secretUses(
  declared: readonly DeclaredSecret[],
  agents: Iterable<Agent | undefined>,
  triggers: Iterable<Trigger>,
  servers: Iterable<McpServer>,
): Map<SecretId, SecretUse> {
  const uses = new Map<SecretId, SecretUse>(declared.map(({ id, owner }) => [id, { owner, sentTo: [] }]));
  const send = (id: SecretId | undefined, { scheme, host, port }: Origin): void => {
    const use = id === undefined ? undefined : uses.get(id);
    if (use) use.sentTo = [...use.sentTo, { scheme, host, port }];
  };
  const sendToUrl = (id: SecretId | undefined, url: string): void => {
    const target = parseUrl(url);
    if (target.ok) send(id, target.value);
  };
  const sendByRules = (secrets: Trigger["secrets"], routes: readonly Route[]): void => {
    // An app's tokens belong to whoever owns its key, which itself is sent nowhere.
    for (const { id, app } of secrets.values())
      if (app) uses.set(id, { owner: uses.get(app.key)?.owner ?? "host", sentTo: [] });
    for (const route of routes) if (route.secret) send(secrets.get(route.secret.name)?.id, route);
  };

  for (const agent of agents) if (agent?.model) sendToUrl(agent.model.key, agent.model.url);
  for (const { secrets, rules, checkout, lookups, omni } of triggers) {
    sendByRules(secrets, [
      ...rules.network,
      ...(checkout?.rules.network ?? []),
      ...lookups.map(({ rule }) => rule),
    ]);
    if (omni) sendToUrl(omni.key, omni.api);
  }
  for (const server of servers)
    sendByRules(
      server.secrets,
      server.transport === "http" ? [{ ...server.target, secret: server.secret }] : server.rules.network,
    );
  return uses;
}
