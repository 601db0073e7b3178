import { unescape } from "node:querystring";
import { codeOf, messageOf } from "../../lib/errors.ts";
import { fail, type Failure } from "../../lib/result.ts";
import { DEFAULT_PORT } from "../policy/network/target.ts";
import type { Dialer } from "./dialer.ts";
import { Upstream } from "./upstream.ts";

export interface Post {
  url: URL;
  headers: Record<string, string>;
  body: string;
}

/**
 * A courier's POST to a URL from the config: it throws when another try may help. It follows no
 * redirect. No message holds the path, which may be the secret, or the answer, which may echo it.
 */
export async function postOnce(
  dialer: Dialer,
  { url, headers, body }: Post,
  signal: AbortSignal,
): Promise<Failure | undefined> {
  const scheme = url.protocol === "https:" ? "https" : "http";
  const origin = { scheme, host: hostOf(url), port: Number(url.port || DEFAULT_PORT[scheme]) } as const;
  const login = Buffer.from(unescape(`${url.username}:${url.password}`)).toString("base64");
  const upstream = new Upstream(dialer);
  let status: number;
  try {
    const answer = await upstream.forward({
      ...{ method: "POST", exactHost: true, body: Buffer.from(body), signal },
      target: { ...origin, raw: url.pathname + url.search, segments: [], query: [] },
      headers: {
        "user-agent": "bulkhead",
        "content-type": "application/json",
        ...((url.username || url.password) && { authorization: `Basic ${login}` }),
        ...headers,
      },
    });
    status = answer.on("error", () => undefined).statusCode ?? 0;
  } catch (error) {
    if (codeOf(error) === "address_not_allowed") return fail(messageOf(error));
    const cause = signal.aborted ? "it did not answer in time" : messageOf(error) || codeOf(error);
    throw new Error(`${url.host} could not be reached: ${cause}.`);
  } finally {
    upstream.close();
  }
  if (status >= 200 && status < 300) return undefined;
  if (status >= 500 || status === 408 || status === 429) throw new Error(`${url.host} answered ${status}.`);
  return fail(`${url.host} answered ${status}. Check the URL and its credentials.`);
}

/** An IPv6 address without its brackets. */
export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, "");
}
