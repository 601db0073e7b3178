import type { ModelApiName } from "./rules.ts";

export interface ModelRoute {
  api: ModelApiName;
  billed: boolean;
}

const ROUTES: [suffix: string, route: ModelRoute][] = [
  ["/messages", { api: "anthropic", billed: true }],
  ["/messages/count_tokens", { api: "anthropic", billed: false }],
  ["/responses", { api: "responses", billed: true }],
  ["/chat/completions", { api: "chat", billed: true }],
];

/** Names the inference route that a decoded path is, exactly. `basePath` is that of the agent's `model.url`. */
export function routeOf(method: string, path: string, basePath: string): ModelRoute | undefined {
  if (method !== "POST") return undefined;
  const base = basePath.replace(/\/+$/, "");
  const versioned = base.endsWith("/v1") ? base : `${base}/v1`;
  // OpenAI's clients add no version of their own, so a base such as /api/paas/v4 is whole as it is.
  const found = ROUTES.find(
    ([suffix, { api }]) => path === versioned + suffix || (api !== "anthropic" && path === base + suffix),
  );
  return found && { ...found[1] };
}
