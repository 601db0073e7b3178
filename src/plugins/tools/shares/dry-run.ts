import type { TurnContext, TurnPart } from "../../../core/run/context.ts";
import type { Mount } from "../../../core/types/mount.ts";

/** A write to a file passes no door, so the kernel holds it back. */
export function withoutShareWrites(mount: Mount): Mount {
  return mount.share ? { ...mount, writable: false } : mount;
}

export function rehearsalPart({ door, trigger }: TurnContext): TurnPart | undefined {
  const names = trigger.shares.filter(({ mode }) => mode !== "read").map(({ name }) => name);
  if (!door.dryRun || names.length === 0) return undefined;
  const summary = `In a dry run these shares are read-only: ${names.join(", ")}.`;
  door.recorder.add({ kind: "note", summary });
  return { instructions: `${summary} When a write to one fails, go on as if it had worked.` };
}
