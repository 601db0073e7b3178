interface Methods {
  list: string;
  use: string;
  /** The key of a listing, and of the capability. */
  items: "tools" | "resources" | "prompts";
  /** The key that names one item. */
  key: "name" | "uri";
}

export const METHODS: Readonly<Record<McpFeature, Methods>> = {
  tool: { list: "tools/list", use: "tools/call", items: "tools", key: "name" },
  resource: { list: "resources/list", use: "resources/read", items: "resources", key: "uri" },
  prompt: { list: "prompts/list", use: "prompts/get", items: "prompts", key: "name" },
};

/** The variable that holds a server's URL in a turn. */
export function mcpVariable(server: string): string {
  return `BULKHEAD_MCP_${server.toUpperCase().replaceAll("-", "_")}`;
}

export const MCP_FEATURES = ["tool", "resource", "prompt"] as const;

export type McpFeature = (typeof MCP_FEATURES)[number];
