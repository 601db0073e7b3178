import type { Door } from "../../core/door/door.ts";
import type { Service } from "../../core/egress/broker.ts";
import type { TurnPart } from "../../core/run/part.ts";
import type { Endpoint } from "./mcp-endpoint.ts";
import { mcpVariable } from "./mcp-methods.ts";

/** Serves each endpoint to a turn as an MCP server. The SDK is loaded at the first request. */
export function endpointsPart(
  door: Door,
  endpoints: Readonly<Record<string, () => Endpoint | Promise<Endpoint>>>,
): TurnPart {
  const env: Record<string, string> = {};
  const mcpServers: Record<string, string> = {};
  const services: Record<string, Service> = {};
  for (const [name, open] of Object.entries(endpoints)) {
    const host = `${name}.mcp.bulkhead.internal`;
    services[host] = async (exchange) => {
      const [{ serveEndpoint }, endpoint] = await Promise.all([import("./mcp-endpoint.ts"), open()]);
      await serveEndpoint({ name, endpoint, door }, exchange);
    };
    env[mcpVariable(name)] = mcpServers[name] = `http://${host}/mcp`;
  }
  return { env, mcpServers, services };
}
