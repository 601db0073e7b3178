import type { JsonObject } from "../../../lib/json.ts";
import type { ModelApiName } from "./rules.ts";

const TYPES: Record<number, string> = {
  401: "authentication_error",
  402: "billing_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
  429: "rate_limit_error",
};

/** An error in the API's own shape, so that the CLI shows the message. */
export function errorBody(api: ModelApiName, status: number, message: string): JsonObject {
  const type = TYPES[status] ?? (status >= 500 ? "api_error" : "invalid_request_error");
  return api === "anthropic"
    ? { type: "error", error: { type, message } }
    : { error: { message, type, param: null, code: "bulkhead" } };
}
