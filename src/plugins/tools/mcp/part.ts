import type { Config } from "../../../config/config.ts";
import type { RunningTurn, TurnPart } from "../../../core/run/part.ts";
import { endpointsPart } from "../mcp-part.ts";
import type { McpBroker } from "./broker.ts";
import type { McpServer } from "./config.ts";
import type { McpIo } from "./link.ts";
import { mcpServersOf } from "./policy.ts";

type Settings = { config: Pick<Config, "mcpServers"> };

/** The MCP servers that a turn's rules name. */
export function serversOf({ door }: RunningTurn, { config }: Settings): McpServer[] {
  return mcpServersOf(door.policy).flatMap((name) => config.mcpServers.get(name) ?? []);
}

/** No server is started or dialled before the turn needs it. */
export function mcpPart(running: RunningTurn, io: McpIo & Settings): TurnPart | undefined {
  const { door, turn, secrets, signal } = running;
  const servers = serversOf(running, io);
  if (servers.length === 0) return undefined;

  const brokers = new Map<string, Promise<McpBroker>>();
  const endpoints = servers.map((server) => {
    const open = (): Promise<McpBroker> => {
      const broker =
        brokers.get(server.name) ??
        import("./broker.ts").then(
          ({ McpBroker }) => new McpBroker(server, { io, door, turn: turn.id, secrets, signal }),
        );
      brokers.set(server.name, broker);
      return broker;
    };
    return [server.name, open] as const;
  });
  return {
    ...endpointsPart(door, Object.fromEntries(endpoints)),
    async close() {
      await Promise.all([...brokers.values()].map(async (broker) => (await broker).close()));
    },
  };
}
