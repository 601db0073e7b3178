import type { McpFeature } from "./policy.ts";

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
