// Exo's view of the machine. It is no sandbox: it keeps Exo away from Bulkhead's own files and processes.
import { statSync } from "node:fs";
import { dirname } from "node:path";
import { trace } from "../../../core/run/preflight/writable.ts";
import type { ProtectedPath } from "../../../core/types/mount.ts";
import { isWithin } from "../../../lib/paths.ts";

/** Exo hands paths in /tmp to a container daemon, so it must be the host's own. */
export const SHARED_TEMP = "/tmp";

type Mode = "write" | "read" | "hide";

export class View {
  /** By real path. All else is read-only. */
  readonly #modes = new Map<string, Mode>();

  constructor(
    writable: readonly string[],
    private readonly guarded: readonly ProtectedPath[],
  ) {
    const set = (path: string, mode: Mode): void => void this.#modes.set(trace(path).real, mode);
    for (const { path } of guarded) set(path, "read");
    for (const path of writable) set(path, "write");
    for (const { path, hidden } of guarded) if (hidden) set(path, "hide");
  }

  /** Links on the way to a protected path that Exo could turn. No mount can hold a link in place. */
  looseLinks(): (ProtectedPath & { link: string })[] {
    return this.guarded.flatMap((one) =>
      trace(one.path).links.flatMap((link) =>
        this.#modeOf(dirname(link)) === "write" ? { ...one, link } : [],
      ),
    );
  }

  hides(path: string): boolean {
    return this.#modeOf(trace(path).real) === "hide";
  }

  bubblewrapArguments(): string[] {
    const mounts = new Map<string, Mode>();
    for (const [path, mode] of this.#modes) {
      const around = path === "/" ? "read" : this.#modeOf(dirname(path));
      if (around === "hide" || (mode === "read" && around === "read")) continue;
      mounts.set(path, mode);
      // A mount point cannot be renamed. Otherwise Exo could move a parent aside, and put its own in its place.
      for (let parent = dirname(path); parent !== "/"; parent = dirname(parent))
        if (this.#modeOf(parent) === "write") mounts.set(parent, "write");
    }
    const outermostFirst = [...mounts].sort(([a], [b]) => a.length - b.length);
    return [
      ...["--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"],
      ...["--die-with-parent", "--new-session", "--ro-bind", "/", "/"],
      ...outermostFirst.flatMap(([path, mode]) => mountArguments(path, mode)),
      ...["--proc", "/proc", "--dev", "/dev"],
    ];
  }

  #modeOf(path: string): Mode {
    const around = [...this.#modes].filter(([folder]) => isWithin(path, folder));
    if (around.some(([, mode]) => mode === "hide")) return "hide";
    return around.sort(([a], [b]) => b.length - a.length)[0]?.[1] ?? "read";
  }
}

function mountArguments(path: string, mode: Mode): string[] {
  const status = statSync(path, { throwIfNoEntry: false });
  if (!status) return [];
  if (mode !== "hide") return [mode === "write" ? "--bind" : "--ro-bind", path, path];
  return status.isDirectory() ? ["--tmpfs", path, "--remount-ro", path] : ["--ro-bind", "/dev/null", path];
}
