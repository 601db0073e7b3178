import { PLUGINS } from "../plugins/index.ts";
import { type Plugin, withConfig } from "../plugins/plugin.ts";
import type { StoreFacet } from "../store/facet.ts";
import type { Forges } from "../workflows/forge/settings.ts";
import { pollSource } from "../workflows/poll/source.ts";

/** Oversight is always there, and joins the host in the same way as a plug-in. */
const OVERSIGHT: readonly Plugin[] = [
  {
    name: "people",
    config: async () => (await import("../oversight/people/config.ts")).peopleConfig,
    store: async () => (await import("../oversight/people/store.ts")).peopleStore,
  },
  {
    name: "inbox",
    store: async () => (await import("../oversight/inbox/store.ts")).inboxStore,
  },
  {
    name: "findings",
    config: async () => (await import("../oversight/findings/config.ts")).findingsConfig,
    store: async () => (await import("../oversight/findings/store.ts")).findingsStore,
  },
  withConfig(["triggers"], {
    name: "spend",
    config: async () => (await import("../oversight/spend/config.ts")).spendConfig,
    store: async () => (await import("../oversight/spend/store.ts")).spendStore,
    preflight: async (running, { store }) =>
      running.trigger.ceilings && (await import("../oversight/spend/waiting.ts")).requireRoom(running, store),
    service: async (io) => (await import("../oversight/spend/waiting.ts")).watchForRoom(io),
  }),
  withConfig(["agents", "consoleUrl", "notices", "people", "upstream"], {
    name: "notices",
    config: async () => (await import("../oversight/notices/config.ts")).noticesConfig,
    store: async () => (await import("../oversight/notices/store.ts")).noticesStore,
    service: async (io) => (await import("../oversight/notices/service.ts")).serveNotices(io),
  }),
  withConfig(["audit", "data", "database", "retention"], {
    name: "audit",
    config: async () => (await import("../oversight/audit/config.ts")).auditConfig,
    store: async () => (await import("../oversight/audit/store.ts")).auditStore,
    service: async (io) => (await import("../oversight/audit/service.ts")).serveAudit(io),
  }),
];

const WORKFLOWS: readonly Plugin[] = [
  {
    name: "forge",
    config: async (plugins) => (await import("../workflows/forge/config.ts")).forgeConfig(forgesOf(plugins)),
  },
  ...(["command", "issue", "ci_failure", "repository"] as const).map((job): Plugin => ({
    name: `${job} preset`,
    config: async (plugins) => (await import("../workflows/jobs/list.ts")).jobConfig(forgesOf(plugins), job),
  })),
  {
    name: "review",
    config: async (plugins) =>
      (await import("../workflows/review/config.ts")).reviewConfig(forgesOf(plugins)),
    store: async () => (await import("../workflows/review/store.ts")).reviewStore,
    part: async (running, { store }) =>
      running.trigger.forge?.job === "pull_request"
        ? (await import("../workflows/review/part.ts")).reviewPart(running, store)
        : undefined,
  },
  withConfig(["triggers"], {
    name: "progress",
    store: async () => (await import("../workflows/progress/store.ts")).progressStore,
    preflight: async (running, { store }) =>
      running.trigger.forge && (await import("../workflows/progress/part.ts")).reportClaimed(running, store),
    part: async (running, { store }) =>
      running.trigger.forge && (await import("../workflows/progress/part.ts")).progressPart(running, store),
    service: async (io) => (await import("../workflows/progress/service.ts")).serveProgress(io),
  }),
  {
    name: "in-turn",
    part: async (running, { http }) =>
      running.trigger.forge && (await import("../workflows/in-turn/part.ts")).forgePart(running, http),
  },
  {
    name: "poll",
    config: async (plugins) => (await import("../workflows/poll/config.ts")).pollConfig(forgesOf(plugins)),
    store: async () => (await import("../workflows/poll/store.ts")).pollStore,
    source: pollSource,
  },
];

function forgesOf(plugins: readonly Plugin[]): Forges {
  return new Map(plugins.flatMap(({ forges = {} }) => Object.entries(forges)));
}

const AUTHORING: readonly Plugin[] = [
  {
    name: "tests",
    config: async (plugins) => (await import("../authoring/test/config.ts")).testsConfig(plugins),
  },
];

const SUPERSEDE = withConfig(["triggers"], {
  name: "supersede",
  config: async () => (await import("../config/supersede.ts")).supersedeConfig,
  store: async () => (await import("../engine/supersede/store.ts")).supersedeStore,
  preflight: async (running, io) =>
    running.trigger.supersede &&
    (await import("../workflows/review/overtaken.ts")).yieldToLatest(running, io),
  service: async (io) => (await import("../workflows/review/overtaken.ts")).watchArrivals(io),
});

const LABELS: Plugin = {
  name: "labels",
  config: async () => (await import("../config/labels.ts")).labelsConfig,
  store: async () => (await import("../engine/labels/store.ts")).labelsStore,
};

const CLOCK: Plugin = {
  name: "clock",
  service: async (io) => (await import("../engine/leases/clock.ts")).watchClock(io.store, io.events),
};

const HOSTS: Plugin = {
  name: "hosts",
  store: async () => (await import("../engine/hosts/store.ts")).hostsStore,
};

export function featuresWith(plugins: readonly Plugin[] = PLUGINS): Plugin[] {
  return [...plugins, SUPERSEDE, ...OVERSIGHT, ...WORKFLOWS, LABELS, ...AUTHORING, CLOCK, HOSTS];
}

export function storeFacets(): Promise<StoreFacet[]> {
  return Promise.all(featuresWith().flatMap(({ store }) => store?.() ?? []));
}
