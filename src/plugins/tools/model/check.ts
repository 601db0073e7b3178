import type { Json } from "../../../lib/json.ts";
import { anthropicRequest } from "./anthropic.ts";
import { chatRequest } from "./chat.ts";
import { checkRequest, type ModelVerdict, type RequestShape } from "./request.ts";
import { responsesRequest } from "./responses.ts";
import type { ModelApiName, ModelRules } from "./rules.ts";

const REQUESTS: Record<ModelApiName, RequestShape> = {
  anthropic: anthropicRequest,
  responses: responsesRequest,
  chat: chatRequest,
};

/**
 * Decides on a body from `parseJson`, which bounds its depth, and leaves it unchanged. Give no
 * `maxOutputTokens` for a route that is not billed: the API rejects a limit there.
 */
export function checkModelRequest(
  api: ModelApiName,
  body: Json,
  rules: ModelRules,
  maxOutputTokens?: number,
): ModelVerdict {
  return checkRequest(REQUESTS[api], body, rules, maxOutputTokens);
}
