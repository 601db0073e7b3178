// What may come back from a provider. It is pure.
import { readAnthropicReply } from "./anthropic-reply.ts";
import { readChatReply } from "./chat-reply.ts";
import type { ReplyReader, Tally } from "./reply.ts";
import { ReplyFilter, type ResponseFilter } from "./response-filter.ts";
import { readResponsesReply } from "./responses-reply.ts";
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

const REPLIES: Record<ModelApiName, (tally: Tally) => ReplyReader> = {
  anthropic: readAnthropicReply,
  responses: readResponsesReply,
  chat: readChatReply,
};

/** A filter for one answer, of any status. It may change the answer's length. */
export function createResponseFilter(
  api: ModelApiName,
  rules: ModelRules,
  contentType: string | undefined,
): ResponseFilter {
  return new ReplyFilter(api, REPLIES[api], rules, /^\s*text\/event-stream\b/i.test(contentType ?? ""));
}
