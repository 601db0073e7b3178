import type { Host } from "../../src/app/host.ts";
import { isChatTrigger } from "../../src/plugins/chats/omni/config.ts";
import { ChatIntake } from "../../src/plugins/chats/omni/source/intake.ts";

/** Takes NATS messages for a chat trigger with no NATS, and on a host that need not serve. */
export function chatIntake(host: Host, name?: string) {
  const [triggers, io] = host.equip("omni");
  const trigger = triggers.filter(isChatTrigger).find((one) => name === undefined || one.name === name);
  return new ChatIntake(io, trigger!, []);
}
