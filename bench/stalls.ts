// Inputs that are within the limits, and as costly as they can be. Other requests must not wait for them.
import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { rmSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Database from "better-sqlite3";
import { stringify } from "yaml";
import { signDelivery } from "../test/support/schemes.ts";
import { type BenchHost, BULKHEAD, delivery, newFolder, SECRET, startHost, WEBHOOK } from "./host.ts";
import { type Comparison, interleave, timed } from "./measure.ts";

const PLAIN = {
  queue: 1_000_000,
  agents: { paused: { runtime: "command", command: ["true"] } },
  triggers: { intake: { agent: "paused", webhook: WEBHOOK, prompt: "Go." } },
};

const times = <T>(count: number, make: (index: number) => T): T[] =>
  Array.from({ length: count }, (_, index) => make(index));

const under = (work: string, ours: number, target: number, unit = "ms"): Comparison => ({
  work,
  peer: "",
  ours,
  theirs: NaN,
  unit,
  bound: "under",
  target,
  rounds: 1,
});

function signed(text: string): ReturnType<typeof delivery> {
  const body = Buffer.from(text);
  const settings = { scheme: "github" };
  return {
    headers: signDelivery({ settings, secret: SECRET, id: randomUUID(), nowMs: Date.now(), body }),
    body,
  };
}

async function post(host: BenchHost, { headers, body } = delivery()): Promise<void> {
  const answer = await fetch(`${host.hooks}/hooks/intake`, { method: "POST", headers, body: body as never });
  const text = await answer.text();
  if (!text.includes('"accepted"')) throw new Error(`A delivery was answered ${text}`);
}

async function pausedHost(config: object, prepare?: (folder: string) => unknown): Promise<BenchHost> {
  const host = await startHost(config, prepare);
  host.command("pause", "paused");
  await host.loopDelay();
  for (let round = 0; round < 20; round++) await post(host);
  return host;
}

/** The longest that one of a stream of requests waits during `work`. */
async function longestWait(request: () => Promise<unknown>, work: () => Promise<unknown>): Promise<number> {
  let [longest, isOver] = [0, false];
  const working = work().finally(() => (isOver = true));
  while (!isOver) {
    longest = Math.max(longest, await timed(request));
    await sleep(5);
  }
  await working;
  return longest;
}

const keys = (count: number): string => `{${times(count, (index) => `"k${index}":100`).join()}}`;
const BODIES: Record<string, () => string> = {
  "13.7 MB with 990,000 keys": () => keys(990_000),
  "490,000 small lists, 60 levels down": () =>
    `${"[".repeat(60)}${times(490_000, (n) => `[${n}]`).join()}${"]".repeat(60)}`,
  "a form with 990,000 keys": () => `payload=${encodeURIComponent(keys(990_000))}`,
};

async function largeBodies(): Promise<Comparison[]> {
  const lines: Comparison[] = [];
  for (const [name, make] of Object.entries(BODIES)) {
    const large = signed(make());
    const host = await pausedHost(PLAIN);
    try {
      const wait = await longestWait(
        () => post(host),
        () => post(host, large),
      );
      lines.push(
        under(`A webhook's longest wait beside a body of ${name}`, wait, 100),
        under("The event loop's longest delay meanwhile", await host.loopDelay(), 100),
        under("Host memory at its peak meanwhile", host.memory("VmHWM"), 300, "MB"),
      );
    } finally {
      await host.close();
    }
  }
  return lines;
}

interface Forge {
  url: string;
  /** Resolves when nobody has asked it for a second. */
  quiet(): Promise<void>;
}

/** After a start or a reload, each preset trigger asks its forge what it missed. This one knows no repository. */
async function withForge(work: (forge: Forge) => Promise<Comparison[]>): Promise<Comparison[]> {
  let asked = 0;
  const server = createServer((_, answer) => (asked++, answer.writeHead(404).end("{}")));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const quiet = async (): Promise<void> => {
    for (let before = -1; before !== asked; await sleep(1000)) before = asked;
  };
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return work({ url, quiet }).finally(() => server.close());
}

/** As a person writes it, since YAML in blocks takes longer to read than JSON. */
function withPresets(count: number, { url }: Forge): (folder: string) => void {
  const reviewer = (index: number) => ({
    agent: "paused",
    webhook: { scheme: "github", secret: { env: "SECRET" } },
    secrets: { TOKEN: { env: "SECRET" } },
    preset: { pull_request: { forge: "github", url, repo: `acme/app-${index}`, secret: "TOKEN" } },
  });
  const triggers = {
    ...PLAIN.triggers,
    ...Object.fromEntries(times(count, (n) => [`review-${n}`, reviewer(n)])),
  };
  const config = { version: 1, listen: "127.0.0.1:0", console: "127.0.0.1:0", ...PLAIN, triggers };
  return (folder) => writeFileSync(join(folder, "bulkhead.yaml"), stringify(config));
}

async function map(forge: Forge): Promise<Comparison[]> {
  type Reading = { time: number; wait: number; megabytes: number };
  const read = async (host: BenchHost, path: string): Promise<Reading> => {
    let [time, bytes] = [0, 0];
    const all = async (): Promise<void> => {
      for await (const chunk of (await host.get(path)).body ?? []) bytes += chunk.length;
    };
    const wait = await longestWait(
      () => post(host),
      async () => (time = await timed(all)),
    );
    return { time, wait, megabytes: Math.round(bytes / 1e4) / 100 };
  };
  const measure = async (triggers: number, path: string): Promise<Reading> => {
    const host = await pausedHost({}, withPresets(triggers, forge));
    await forge.quiet();
    return read(host, path).finally(() => host.close());
  };
  const lines: Comparison[] = [];
  for (const [form, query] of Object.entries({ "in groups": "?form=groups", "in pairs": "" })) {
    const [few, many] = [await measure(30, `api/v1/map${query}`), await measure(300, `api/v1/map${query}`)];
    const work = `The map of 300 preset triggers, ${form}, ${many.megabytes} MB`;
    lines.push(
      { work, peer: `of 30, ${few.megabytes} MB`, ours: many.time, theirs: few.time, target: 10, rounds: 1 },
      under("A webhook's longest wait meanwhile", many.wait, 100),
    );
  }
  return lines;
}

async function manyTriggers(forge: Forge): Promise<Comparison[]> {
  let startedAt = 0;
  const host = await startHost({}, (folder) => {
    withPresets(500, forge)(folder);
    startedAt = performance.now();
  });
  const start = performance.now() - startedAt;
  try {
    await forge.quiet();
    host.command("pause", "paused");
    await post(host);
    let reload = 0;
    const wait = await longestWait(
      () => post(host),
      async () => {
        reload = await timed(() => host.reload());
        await forge.quiet();
      },
    );
    return [
      under("Start with 500 preset triggers", start, 2000),
      under("Reload with them", reload, 2000),
      under("A webhook's longest wait meanwhile", wait, 100),
    ];
  } finally {
    await host.close();
  }
}

async function unknownKeys(): Promise<Comparison[]> {
  const check = (count: number) => async (): Promise<number> => {
    const cwd = newFolder(Object.fromEntries(times(count, (index) => [`key${index}`, 1])));
    const start = performance.now();
    const { status } = spawnSync(process.execPath, [BULKHEAD, "check"], { cwd });
    const time = performance.now() - start;
    rmSync(cwd, { recursive: true });
    if (status !== 2) throw new Error(`The check exited with ${status}.`);
    return time;
  };
  const medians = await interleave(1, check(5000), check(500));
  return [{ work: "`bulkhead check` of 5,000 unknown keys", peer: "of 500", target: 10, ...medians }];
}

async function longReader(): Promise<Comparison[]> {
  const host = await pausedHost(PLAIN);
  const file = join(host.folder, ".bulkhead", "bulkhead.db");
  const logSize = (): number => statSync(`${file}-wal`).size / 1e6;
  const reader = new Database(file, { readonly: true });
  try {
    reader.exec("BEGIN; SELECT count(*) FROM turns");
    while (logSize() < 160) await post(host, signed(JSON.stringify([randomUUID(), "x".repeat(1e7)])));
    reader.exec("COMMIT");
    for (let round = 0; round < 3; round++) await post(host);
    return [under("The write-ahead log, after a reader has held it at 160 MB", logSize(), 50, "MB")];
  } finally {
    reader.close();
    await host.close();
  }
}

export async function stalls(): Promise<Comparison[]> {
  const lines: Comparison[] = [];
  for (const part of [largeBodies, map, manyTriggers, unknownKeys, longReader])
    lines.push(...(await withForge(part)));
  return lines;
}
