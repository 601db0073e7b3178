import type { Source } from "../../../../contracts/source.ts";

/** NATS being down is reported as a problem, and stops nothing else. */
export const chatSource: Source = {
  async listen(triggers, io) {
    if (triggers.length === 0) return { close: () => Promise.resolve() };
    return (await import("./listener.ts")).listenToChats(triggers, io);
  },
};
