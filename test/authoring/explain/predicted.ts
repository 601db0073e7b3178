import { expect } from "vitest";
import { mapOf } from "../../../src/authoring/map/map.ts";
import type { Config } from "../../../src/config/config.ts";
import type { Finding } from "../../../src/oversight/findings/finding.ts";

const ROUTED = ["shared_file", "common_path", "dead_drop"];

/**
 * Passes findings through, and fails if the config's map has no route for one. Some tests stage two
 * chats on a trigger that is no chat trigger, which no config can foretell.
 */
export function predicted<F extends Finding>(config: Config, findings: F[]): F[] {
  const routes = mapOf(config).routes.flatMap((route) =>
    route.findings.map((kind) => `${kind} ${route.agents.join(">")}`),
  );
  for (const { kind, agents } of findings) {
    const [writer, ...others] = new Set(agents);
    if (ROUTED.includes(kind))
      for (const other of others) expect(routes).toContain(`${kind} ${writer}>${other}`);
  }
  return findings;
}
