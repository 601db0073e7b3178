import type { Plugin } from "../../plugin.ts";

export const peersPlugin: Plugin = {
  name: "peers",
  store: async () => (await import("./store.ts")).peersStore,
};
