import type { HostServices } from "../../../../core/run/context.ts";
import { isChatTrigger } from "../config.ts";

/** Starts every chat trigger. NATS being down is reported as a problem, and stops nothing else. */
export async function serveChats(host: HostServices): Promise<{ close(): Promise<void> }> {
  const triggers = [...host.config.triggers.values()].filter(isChatTrigger);
  const listeners = await Promise.all(
    triggers.map(async (trigger) => new (await import("./listener.ts")).ChatListener(host, trigger)),
  );
  await Promise.all(listeners.map(({ tried }) => tried));
  return { close: async () => void (await Promise.all(listeners.map((listener) => listener.close()))) };
}
