import { PLUGINS } from "../plugins/index.ts";
import type { Plugin } from "../plugins/plugin.ts";

/** Oversight is always there, and joins the host in the same way as a plug-in. */
const OVERSIGHT: readonly Plugin[] = [
  {
    name: "people",
  },
  {
    name: "inbox",
  },
  {
    name: "findings",
  },
  {
    name: "notices",
  },
  {
    name: "audit",
  },
];

export function featuresWith(plugins: readonly Plugin[] = PLUGINS): Plugin[] {
  return [...plugins, ...OVERSIGHT];
}
