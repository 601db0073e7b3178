import { readsTrigger } from "../../oversight/people/reader.ts";
import type { Site } from "./route.ts";
import type { View } from "./view.ts";

export const METRICS_TYPE = "text/plain; version=0.0.4";

type Sample = [labels: Record<string, string | number>, value: number];

/** Labels hold names from the config and fixed words, never outside text, so their number is bounded. */
function family(name: string, type: "counter" | "gauge", help: string, samples: Sample[]): string {
  const lines = samples.map(([labels, value]) => {
    const pairs = Object.entries(labels).map(([key, text]) => `${key}=${JSON.stringify(String(text))}`);
    return `${name}${pairs.length > 0 ? `{${pairs.join(",")}}` : ""} ${value}\n`;
  });
  return `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n${lines.join("")}`;
}

/** Starts counting, and returns the function that writes Prometheus' text format. */
export function collectMetrics({ host, answered }: Site): (view: View) => Promise<string> {
  const deliveries = new Map<string, Sample>();
  let problems = 0;
  host.events.on("problem", () => problems++);
  host.events.on("delivery", ({ trigger, status, count = 1 }) => {
    const key = `${trigger} ${status}`;
    deliveries.set(key, [{ trigger, status }, (deliveries.get(key)?.[1] ?? 0) + count]);
  });

  return async ({ store, reader }) => {
    const { ended, open, oldestReadyAt } = await store.totals();
    const ofEnded = (name: string, help: string, value: (row: (typeof ended)[number]) => number): string =>
      family(
        name,
        "counter",
        help,
        ended.map((row) => [{ trigger: row.trigger, status: row.status }, value(row)]),
      );
    const waited = oldestReadyAt === null ? 0 : Math.max(0, Date.now() - oldestReadyAt) / 1000;
    const byTrigger = [
      ofEnded("bulkhead_turns_total", "Turns that have ended.", (row) => row.turns),
      ofEnded("bulkhead_turn_seconds_total", "How long ended turns ran.", (row) => row.run_ms / 1000),
      ofEnded("bulkhead_refusals_total", "Refused actions of ended turns.", (row) => row.refusals),
      ofEnded("bulkhead_model_tokens_total", "Model tokens of ended turns.", (row) => row.tokens),
      ofEnded("bulkhead_spend_dollars_total", "What ended turns cost.", (row) => row.spend),
      family(
        "bulkhead_open_turns",
        "gauge",
        "Turns that are queued, waiting or running.",
        open.map(({ trigger, total }) => [{ trigger }, total]),
      ),
      family(
        "bulkhead_deliveries_total",
        "counter",
        "Deliveries to this process.",
        [...deliveries.values()].filter(([{ trigger }]) => readsTrigger(reader, String(trigger))),
      ),
    ];
    // The rest is of the whole host.
    if (reader) return byTrigger.join("");
    return [
      ...byTrigger,
      family(
        "bulkhead_queue_wait_seconds",
        "gauge",
        "How long the oldest turn that could start has waited.",
        [[{}, waited]],
      ),
      family("bulkhead_problems_total", "counter", "Problems that this process logged.", [[{}, problems]]),
      family(
        "bulkhead_console_answers_total",
        "counter",
        "Answers on the console's port.",
        [...answered].map(([code, total]) => [{ code }, total]),
      ),
      family("process_resident_memory_bytes", "gauge", "Resident memory.", [[{}, process.memoryUsage.rss()]]),
      family("process_start_time_seconds", "gauge", "When the process started.", [
        [{}, performance.timeOrigin / 1000],
      ]),
    ].join("");
  };
}
