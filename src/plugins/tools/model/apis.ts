// The pure core of the model broker: what may go to a provider, and what may come back.
import type { Json } from "../../../lib/json.ts";
import { readAnthropicReply } from "./anthropic-reply.ts";
import { anthropicRequest } from "./anthropic.ts";
import { readChatReply } from "./chat-reply.ts";
import { chatRequest } from "./chat.ts";
import type { ReplyReader, Tally } from "./reply.ts";
import { checkRequest, type ModelVerdict, type RequestShape } from "./request.ts";
import { ReplyFilter, type ResponseFilter } from "./response-filter.ts";
import { readResponsesReply } from "./responses-reply.ts";
import { responsesRequest } from "./responses.ts";
import type { ModelApiName, ModelRules } from "./rules.ts";

export { errorBody } from "./errors.ts";
export { modelHeaders } from "./headers.ts";
export type { ModelVerdict } from "./request.ts";
export type { ResponseFilter } from "./response-filter.ts";
export { routeOf, type ModelRoute } from "./routes.ts";
export {
  PROVIDER_FEATURES,
  type ModelApiName,
  type ModelRules,
  type ProviderFeature,
  type Usage,
} from "./rules.ts";

const APIS: Record<ModelApiName, { request: RequestShape; reply: (tally: Tally) => ReplyReader }> = {
  anthropic: { request: anthropicRequest, reply: readAnthropicReply },
  responses: { request: responsesRequest, reply: readResponsesReply },
  chat: { request: chatRequest, reply: readChatReply },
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
  return checkRequest(APIS[api].request, body, rules, maxOutputTokens);
}

/** A filter for one answer, of any status. It may change the answer's length. */
export function createResponseFilter(
  api: ModelApiName,
  rules: ModelRules,
  contentType: string | undefined,
): ResponseFilter {
  return new ReplyFilter(api, APIS[api].reply, rules, /^\s*text\/event-stream\b/i.test(contentType ?? ""));
}
