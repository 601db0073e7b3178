import { PLUGINS } from "../../../../src/plugins/index.ts";
import { scheduleSource } from "../../../../src/plugins/sources/schedule/source.ts";
import { until } from "../../../support/project.ts";

/** A wall clock that only the test moves, and the list of plug-ins whose schedules go by it. */
export function clockAt(time: string) {
  let now = Date.parse(time);
  const sleepers = new Set<() => void>();
  const asked: number[] = [];
  const source = scheduleSource({
    now: () => now,
    sleep: (ms, signal) =>
      new Promise((resolve) => {
        asked.push(ms);
        const wake = () => (sleepers.delete(wake), signal.removeEventListener("abort", wake), resolve());
        sleepers.add(wake);
        signal.addEventListener("abort", wake);
        if (signal.aborted) wake();
      }),
  });
  const idle = (count = 1) => until(() => sleepers.size >= count, "the schedules to wait");
  return {
    plugins: PLUGINS.map((plugin) => (plugin.name === "schedule" ? { ...plugin, source } : plugin)),
    asked,
    idle,
    /** Resolves when every schedule that was waiting has done what is due, and waits again. */
    async set(next: string) {
      now = Date.parse(next);
      const woken = [...sleepers];
      for (const wake of woken) wake();
      await idle(woken.length);
    },
  };
}
