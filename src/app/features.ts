import { PLUGINS } from "../plugins/index.ts";
import type { Plugin } from "../plugins/plugin.ts";

/** Oversight is always there, and joins the host in the same way as a plug-in. */
const OVERSIGHT: readonly Plugin[] = [
  {
    name: "people",
    store: async () => (await import("../oversight/people/store.ts")).peopleStore,
  },
  {
    name: "inbox",
    store: async () => (await import("../oversight/inbox/store.ts")).inboxStore,
  },
  {
    name: "findings",
    store: async () => (await import("../oversight/findings/store.ts")).findingsStore,
  },
  {
    name: "notices",
    store: async () => (await import("../oversight/notices/store.ts")).noticesStore,
  },
  {
    name: "audit",
    store: async () => (await import("../oversight/audit/store.ts")).auditStore,
  },
];

export function featuresWith(plugins: readonly Plugin[] = PLUGINS): Plugin[] {
  return [...plugins, ...OVERSIGHT];
}
