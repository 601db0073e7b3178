import { readFileSync, readlinkSync } from "node:fs";
import { codeOf } from "./errors.ts";

/** Names this process for as long as the machine exists: `boot.namespace.pid.start`. */
export function ownIdentity(): string {
  return `${processTable()}.${process.pid}.${startTime("self")}`;
}

/** True only when that is certain. A process elsewhere may be alive, and is judged by its lease. */
export function isKnownDead(identity: string): boolean {
  const [boot, namespace, pid = "", start] = identity.split(".");
  if (`${boot}.${namespace}` !== processTable() || !/^\d+$/.test(pid)) return false;
  const started = startTime(pid);
  if (started !== undefined) return started !== start;
  // The entry may only be unreadable, as under hidepid or with no descriptor left.
  try {
    return !process.kill(Number(pid), 0);
  } catch (error) {
    return codeOf(error) === "ESRCH";
  }
}

function processTable(): string {
  const boot = readFileSync("/proc/sys/kernel/random/boot_id", "utf8").slice(0, 8);
  return `${boot}.${readlinkSync("/proc/self/ns/pid").replace(/\D/g, "")}`;
}

function startTime(pid: string): string | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return fields[0] === "Z" ? "ended" : fields[19];
  } catch {
    return undefined;
  }
}
