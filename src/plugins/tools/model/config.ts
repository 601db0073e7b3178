import { z } from "zod";
import type { ConfigFacet } from "../../../config/facet.ts";
import { parseUrl } from "../../../core/policy/network/target.ts";
import type { Rules } from "../../../core/types/policy.ts";
import type { Agent } from "../../../core/types/trigger.ts";
import type { ModelAccess } from "./policy.ts";
import { PROVIDER_FEATURES, type ProviderFeature } from "./rules.ts";

declare module "../../../config/schema/allow.ts" {
  interface AllowInput {
    provider_tools: ProviderFeature[];
  }
}

const providerTools = z
  .array(z.enum(PROVIDER_FEATURES))
  .default([])
  .describe("What the model provider may do for the turn.");

export const modelConfig: ConfigFacet = {
  keys: () => ({ allow: { provider_tools: providerTools } }),
  trigger: ({ input, toolServers }, { agent, rules }) => ({
    rules: { ...rules, model: modelAccess(agent, rules.tools, input.allow.provider_tools, toolServers) },
  }),
};

function modelAccess(
  { model, driver }: Agent,
  tools: Rules["tools"],
  provider: ProviderFeature[],
  toolServers: string[],
): ModelAccess | undefined {
  const target = model && parseUrl(model.url);
  if (!model || !target?.ok || driver.external) return undefined;
  const { scheme, host, port, segments } = target.value;
  return {
    id: "model",
    text: `inference at ${model.url}`,
    origin: { scheme, host, port },
    basePath: segments.flatMap((segment) => (segment === "" ? [] : `/${segment}`)).join(""),
    rules: {
      models: model.allowed,
      tools: driver.declaredTools(tools, toolServers),
      provider: [
        ...new Set([...provider, ...(tools.includes("WebSearch") ? (["web_search"] as const) : [])]),
      ],
    },
  };
}
