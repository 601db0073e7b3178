import type { Service } from "../../../core/egress/broker.ts";
import type { TurnContext, TurnPart } from "../../../core/run/context.ts";
import { ownersOfTurn } from "../../../core/secrets/owner.ts";
import type { Endpoint } from "../mcp-endpoint.ts";
import type { McpBroker } from "./broker.ts";
import { mcpVariable } from "./config.ts";
import { mcpServersOf } from "./policy.ts";

/** Serves each endpoint to a turn as an MCP server. The SDK is loaded at the first request. */
export function endpointsPart(
  { door }: Pick<TurnContext, "door">,
  endpoints: Readonly<Record<string, () => Endpoint | Promise<Endpoint>>>,
): TurnPart {
  const part = { env: {}, services: {}, mcpServers: {} } as Required<
    Pick<TurnPart, "env" | "services" | "mcpServers">
  >;
  for (const [name, open] of Object.entries(endpoints)) {
    const host = `${name}.mcp.bulkhead.internal`;
    const service: Service = async (exchange) => {
      const [{ serveEndpoint }, endpoint] = await Promise.all([import("../mcp-endpoint.ts"), open()]);
      await serveEndpoint({ name, endpoint, door }, exchange);
    };
    part.services[host] = service;
    part.env[mcpVariable(name)] = part.mcpServers[name] = `http://${host}/mcp`;
  }
  return part;
}

/** The MCP servers that a turn's rules name. None is started or dialled before the turn needs it. */
export function mcpPart(context: TurnContext): TurnPart | undefined {
  const { host, trigger, door, turn, signal } = context;
  const servers = mcpServersOf(door.policy).flatMap((name) => host.config.mcpServers.get(name) ?? []);
  if (servers.length === 0) return undefined;

  const brokers = new Map<string, Promise<McpBroker>>();
  const endpoints = servers.map((server) => {
    const open = (): Promise<McpBroker> => {
      const broker =
        brokers.get(server.name) ??
        import("./broker.ts").then(
          ({ McpBroker }) =>
            new McpBroker(server, { host, door, turn: turn.id, owners: ownersOfTurn(trigger), signal }),
        );
      brokers.set(server.name, broker);
      return broker;
    };
    return [server.name, open] as const;
  });
  return {
    ...endpointsPart(context, Object.fromEntries(endpoints)),
    async close() {
      await Promise.all([...brokers.values()].map(async (broker) => (await broker).close()));
    },
  };
}
