import { z } from "zod";
import type { HostAnswer, HostClient } from "../../../../core/types/http.ts";
import { BulkheadError, codeOf } from "../../../../lib/errors.ts";
import { type Json, parseJson } from "../../../../lib/json.ts";
import { clip, inertLine } from "../../../../lib/text.ts";
import { formatDuration, formatSize } from "../../../../lib/units.ts";

export const API_LIMITS = { timeoutMs: 30_000, maxBytes: 16 * 1024 * 1024 };
/** Omni waits up to five minutes for a video, and returns it in the body. */
export const GENERATION_LIMITS = { timeoutMs: 330_000, maxBytes: 64 * 1024 * 1024 };

/** Its message holds neither the key nor Omni's address, so a turn may read it. */
export class OmniApiError extends BulkheadError {
  override readonly name = "OmniApiError";

  constructor(
    code: string,
    message: string,
    /** Absent when no usable answer came. */
    readonly status?: number,
  ) {
    super(code, message);
  }
}

export interface OmniRequest {
  /** Segments below /api/v2. */
  path: readonly string[];
  query?: Record<string, string | number | undefined>;
  /** With a body the request is a POST. */
  body?: Record<string, unknown>;
  limits?: typeof API_LIMITS;
  signal?: AbortSignal;
}

export interface OmniApi {
  /** Throws OmniApiError. */
  request<T>(request: OmniRequest, schema: z.ZodType<T>): Promise<T>;
}

const errorAnswer = z.object({
  error: z.union([
    z.object({ issues: z.array(z.object({ path: z.array(z.unknown()), message: z.string() })) }),
    z.object({ code: z.string().optional(), message: z.string() }),
    z.string(),
  ]),
});

export function createOmniApi(options: { url: string; key: string }, http: HostClient): OmniApi {
  const base = `${options.url.replace(/\/+$/, "").replace(/\/api\/v2$/, "")}/api/v2`;
  return {
    async request(request, schema) {
      const { status, body } = await exchange(http, urlOf(base, request), options.key, request);
      const json = parseJson(body);
      if (status >= 300) throw errorOf(status, json.ok ? json.value : null, options.key);
      const parsed = json.ok ? schema.safeParse(json.value) : undefined;
      if (parsed?.success) return parsed.data;
      throw new OmniApiError("BAD_ANSWER", "Omni's answer is not in the expected form. Check its version.");
    },
  };
}

function urlOf(base: string, { path, query = {} }: OmniRequest): string {
  // Escaping is not enough: URL parsers resolve ".." even when it is percent-encoded.
  if (!path.every((segment) => /^[\w-]+$/.test(segment))) {
    throw new OmniApiError("BAD_PATH", "An id may hold only letters, digits and dashes.");
  }
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) if (value !== undefined) search.set(name, String(value));
  return `${base}/${path.join("/")}${search.size > 0 ? `?${search.toString()}` : ""}`;
}

async function exchange(
  http: HostClient,
  url: string,
  key: string,
  { body, limits = API_LIMITS, signal }: OmniRequest,
): Promise<HostAnswer> {
  try {
    return await http({
      method: body ? "POST" : "GET",
      to: new URL(url),
      headers: { "x-api-key": key },
      body: body && JSON.stringify(body),
      ...limits,
      signal,
    });
  } catch (error) {
    if (signal?.aborted) throw new OmniApiError("CANCELLED", "The turn has ended.");
    const cause = codeOf(error) ?? "request failed";
    if (cause === "answer_too_large") {
      const limit = formatSize(limits.maxBytes);
      throw new OmniApiError("BAD_ANSWER", `Omni's answer is larger than ${limit}. Ask for less.`);
    }
    if (cause === "timeout")
      throw new OmniApiError("TIMEOUT", `Omni did not answer within ${formatDuration(limits.timeoutMs)}.`);
    throw new OmniApiError("UNREACHABLE", `Omni's API cannot be reached (${cause}). Check that it runs.`);
  }
}

function errorOf(status: number, answer: Json, key: string): OmniApiError {
  const make = (code: string, message: string): OmniApiError => {
    const safe = (text: string): string => inertLine(clip(text.replaceAll(key, "[key]"), 500));
    return new OmniApiError(safe(code), safe(message), status);
  };
  if (status < 400) return make("REDIRECT", "Omni's API redirects. Configure its final address.");
  const error = errorAnswer.safeParse(answer).data?.error ?? `API error (status ${status})`;
  if (typeof error === "string") return make("UNKNOWN_ERROR", error);
  if ("message" in error) return make(error.code ?? "UNKNOWN_ERROR", error.message);
  const issues = error.issues.map((issue) => `${issue.path.join(".")}: ${issue.message}`);
  return make("VALIDATION_ERROR", issues.join("; "));
}

/** For `.catch`: these statuses become undefined. */
export function unlessStatus(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof OmniApiError && statuses.includes(error.status ?? 0)) return undefined;
    throw error;
  };
}
