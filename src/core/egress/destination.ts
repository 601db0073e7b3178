import { fail, ok, type Result } from "../../lib/result.ts";
import { quote } from "../../lib/text.ts";
import { authorityOf, isSameOrigin, parseOrigin, parseTarget, parseUrl } from "../policy/network/target.ts";
import type { Target } from "../types/request.ts";

/** How a connection reached the broker. */
export interface Arrival {
  /** The target of the CONNECT that it came through. */
  connect?: string;
  tls?: { serverName: string | undefined };
}

/** Reads where a request goes. Each place that names a host must name the same one. */
export function destinationOf(
  arrival: Arrival,
  requestTarget: string,
  hostHeaders: readonly string[],
): Result<Target> {
  const [host, second] = hostHeaders;
  if (host === undefined || second !== undefined) return fail("it must have exactly one Host header");
  const absolute = requestTarget.startsWith("/") ? undefined : parseUrl(requestTarget);
  if (absolute && !absolute.ok) return absolute;

  const isPlainProxy = arrival.connect === undefined && !arrival.tls;
  const scheme = absolute && isPlainProxy ? absolute.value.scheme : arrival.tls ? "https" : "http";
  const origin = parseOrigin(scheme, host);
  if (!origin.ok) return origin;
  const differs = (place: string, named: string): Result<Target> =>
    fail(`its Host header says ${quote(host)}, and its ${place} says ${quote(named)}. They must agree`);

  if (absolute && !isSameOrigin(absolute.value, origin.value))
    return differs("URL", authorityOf(absolute.value));
  if (arrival.connect !== undefined) {
    const tunnel = parseOrigin(scheme, arrival.connect);
    if (!tunnel.ok || !isSameOrigin(tunnel.value, origin.value)) return differs("CONNECT", arrival.connect);
  }
  const serverName = arrival.tls?.serverName;
  if (serverName !== undefined && serverName.toLowerCase() !== origin.value.host)
    return differs("TLS server name", serverName);
  return absolute ? ok(absolute.value) : parseTarget(origin.value, requestTarget);
}
