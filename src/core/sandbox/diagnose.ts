import { existsSync, readFileSync } from "node:fs";
import { installPath } from "../../lib/install.ts";

export interface MachineFacts {
  appArmorRestricts: boolean;
  userNamespacesOff: boolean;
  inContainer: boolean;
}

const CONTAINER_FIX =
  "In a container, run Bulkhead as an ordinary user, and start the container with `--security-opt " +
  "seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`.";

/** Names the likely fix for what bubblewrap or the warden printed as it failed. */
export function fixFor(output: string, facts: MachineFacts): string {
  const denied = /not permitted|permission denied|no permissions?|namespace/i.test(output);
  if (/seccomp filter/.test(output)) return "Bulkhead needs Linux 5.19 or later, built with seccomp.";
  if (/ptrace_scope/.test(output)) return "Set kernel.yama.ptrace_scope to 2 or lower, and reboot.";
  if (/execvp .*warden|source path/.test(output)) {
    return "The turn's user cannot read a mounted file. Make it readable by all (`chmod -R a+rX`), or run Bulkhead as its owner.";
  }
  if (denied && facts.inContainer) return CONTAINER_FIX;
  if (denied && facts.appArmorRestricts) {
    return (
      "AppArmor restricts user namespaces here, as on Ubuntu 23.10 and later. Copy " +
      `${installPath("deploy", "bwrap.apparmor")} to /etc/apparmor.d/bwrap, in place of any ` +
      "other profile for bwrap, then run `sudo systemctl reload apparmor`."
    );
  }
  if (facts.userNamespacesOff) {
    return "User namespaces are off. Run `sudo sysctl user.max_user_namespaces=15000 kernel.unprivileged_userns_clone=1`.";
  }
  return denied
    ? `Ordinary users must be able to make user namespaces. ${CONTAINER_FIX}`
    : "Run `bulkhead doctor`.";
}

/** Names the likely fix when the host could not even start the sandbox's first process. */
export function fixForLaunch(cause: string): string {
  if (/E[MN]FILE/.test(cause))
    return "The host has too many open files. Raise its limit (`ulimit -n`, or LimitNOFILE under systemd).";
  if (/EAGAIN|ENOMEM/.test(cause)) return "The host is out of processes or memory. Run fewer turns at once.";
  return "Run `bulkhead doctor`.";
}

export function readMachineFacts(): MachineFacts {
  const setting = (name: string): string | undefined => {
    try {
      return readFileSync(`/proc/sys/${name}`, "utf8").trim();
    } catch {
      return undefined; // a missing hint must not hide the failure that it was to explain
    }
  };
  return {
    appArmorRestricts: setting("kernel/apparmor_restrict_unprivileged_userns") === "1",
    userNamespacesOff: [
      setting("user/max_user_namespaces"),
      setting("kernel/unprivileged_userns_clone"),
    ].includes("0"),
    inContainer: existsSync("/.dockerenv") || existsSync("/run/.containerenv"),
  };
}
