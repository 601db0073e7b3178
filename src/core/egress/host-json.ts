import { readUpTo } from "../../lib/bytes.ts";
import { codeOf, messageOf } from "../../lib/errors.ts";
import { type Json, parseJson, pick } from "../../lib/json.ts";
import { fail, ok, type Result } from "../../lib/result.ts";
import { quote } from "../../lib/text.ts";
import type { Target } from "../types/request.ts";
import type { Dialer } from "./dialer.ts";
import { Upstream } from "./upstream.ts";

const MAX_ANSWER_BYTES = 4 * 2 ** 20;
const TIMEOUT_MS = 30_000;

export interface HostRequest {
  target: Target;
  exactHost: boolean;
  bearer?: string;
  /** Makes it a POST. */
  body?: Json;
  signal?: AbortSignal;
}

/** A request of the host's own. It follows no redirect. A reason reads on from the server's name. */
export async function requestJson(dialer: Dialer, request: HostRequest): Promise<Result<Json>> {
  const { target, exactHost, bearer, body } = request;
  const upstream = new Upstream(dialer);
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  const timer = setTimeout(abort, TIMEOUT_MS);
  request.signal?.addEventListener("abort", abort);
  try {
    const answer = await upstream.forward({
      method: body === undefined ? "GET" : "POST",
      target,
      headers: {
        accept: "application/json",
        "user-agent": "bulkhead",
        ...(bearer !== undefined && { authorization: `Bearer ${bearer}` }),
        ...(body !== undefined && { "content-type": "application/json" }),
      },
      body: Buffer.from(body === undefined ? "" : JSON.stringify(body)),
      exactHost,
      signal: controller.signal,
    });
    const bytes = await readUpTo(answer, MAX_ANSWER_BYTES);
    if (!bytes) return fail("could not be used: it sent over 4 MiB");
    const json = parseJson(bytes);
    const status = answer.statusCode ?? 0;
    if (status < 300) return json.ok ? ok(json.value) : fail(`sent an answer that ${json.reason}`);
    const message = json.ok ? pick(json.value, "message") : undefined;
    return fail(`answered ${status}${typeof message === "string" ? ` ${quote(message, 200)}` : ""}`);
  } catch (error) {
    if (controller.signal.aborted) return fail("did not answer in time");
    return fail(`could not be used: ${messageOf(error) || codeOf(error)}`);
  } finally {
    clearTimeout(timer);
    request.signal?.removeEventListener("abort", abort);
    upstream.close();
  }
}
