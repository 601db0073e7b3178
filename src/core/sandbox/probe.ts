import { BulkheadError } from "../../lib/errors.ts";
import type { Launcher } from "./launcher.ts";
import { BASE_ENV, GATEWAY, WORKSPACE } from "./layout.ts";
import { Sandbox } from "./sandbox.ts";

const TIMEOUT_MS = 20_000;

/** Prints one word for each layer that does not hold. */
const SCRIPT = `
while read -r name value; do
  case "$name$value" in CapEff:*[1-9a-f]*) echo capabilities ;; NoNewPrivs:0) echo no_new_privs ;; Seccomp:0) echo seccomp ;; esac
done < /proc/self/status
(echo > /etc/probe) 2> /dev/null && echo read-only-root
(echo 1000 > /proc/self/oom_score_adj) 2> /dev/null && echo read-only-proc
(: < /proc/1/environ) 2> /dev/null && echo warden
while read -r _ place _ options _; do
  [ "$place" = /workspace ] && case "$options" in *noexec*) ;; *) echo noexec ;; esac
done < /proc/self/mounts
/bin/sh -c : refuse-me 2> /dev/null && echo exec-check
exit 0`;

/** Starts a sandbox with the real flags, and tests its layers from inside. Throws with the cause and the fix. */
export async function probeSandbox(launcher: Launcher): Promise<void> {
  const sandbox = await Sandbox.start(launcher, {
    mounts: [],
    files: {},
    links: {},
    listeners: [{ address: GATEWAY, port: 443, onConnection: (socket) => socket.destroy() }],
    limits: { memory: 256e6, processes: 16, disk: 1e6, output: 1e5 },
    anyProgram: false,
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  try {
    let said = "";
    const exitCode = await sandbox.run({
      file: "/bin/sh",
      argv: ["sh", "-c", SCRIPT],
      env: BASE_ENV,
      folder: WORKSPACE,
      onExec: ({ argv }) => Promise.resolve(argv.at(-1) === "refuse-me" ? "refused" : undefined),
      onRace: () => (said += "exec-confirmation\n"),
      onOutput: (_, bytes) => (said += bytes.toString()),
    }).exit;
    if (exitCode === 0 && said === "") return;
    const cause = said.trim().replaceAll("\n", ", ") || `its shell exited with ${exitCode}`;
    const fix = "Bulkhead needs a real Linux kernel, 5.19 or later, that lets a process trace its children.";
    throw new BulkheadError(
      "sandbox_unavailable",
      `A sandbox starts here, but does not hold: ${cause}. ${fix}`,
    );
  } finally {
    await sandbox.close();
  }
}
