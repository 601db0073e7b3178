// What a trigger allows beside its rules. A turn's stored policy does not hold these.
import type { Trigger } from "../config/config.ts";

const MODES = { read: "read only", write: "read and write", own: "a folder of its own" };

export function describeAllowances({ shares, listen }: Trigger): { title: string; items: string[] }[] {
  return [
    { title: "use these shares", items: shares.map(({ name, mode }) => `\`${name}\` (${MODES[mode]})`) },
    { title: "listen on these ports", items: listen.map(String) },
  ].filter(({ items }) => items.length > 0);
}
