import { closeSync, mkdirSync, openSync } from "node:fs";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { BulkheadError, codeOf, messageOf } from "../lib/errors.ts";
import { installPath } from "../lib/install.ts";
import type { Operation } from "./db.ts";
import type { OPERATIONS } from "./operations.ts";

type Operations = typeof OPERATIONS;

/** Whole, asynchronous operations, never transactions, so that another engine fits behind it. */
export type Store = {
  [Name in keyof Operations]: Operations[Name] extends Operation<infer Args, infer Answer>
    ? (args: Args) => Promise<Answer>
    : never;
} & { close(): Promise<void> };

export type Request = { id: number; name: keyof Operations | "close"; args?: unknown };
export type Reply = {
  id: number;
  value?: unknown;
  error?: { code: string; message: string; exitCode?: number };
};

export const DATABASE_FILE = "bulkhead.db";

/** Opens the data folder, which it creates and migrates as needed. */
export async function openStore(folder: string): Promise<Store> {
  const worker = new Worker(installPath("dist", "store-worker.js"), {
    workerData: createDatabaseFile(folder),
    execArgv: [],
  });
  const waiting = new Map<number, { resolve(value: unknown): void; reject(error: Error): void }>();
  const answerTo = (id: number): Promise<unknown> =>
    new Promise((resolve, reject) => waiting.set(id, { resolve, reject }));
  let lastId = 0;
  let stopped: BulkheadError | undefined;

  worker.on("message", (replies: Reply[]) => {
    for (const { id, value, error } of replies) {
      if (error) waiting.get(id)?.reject(new BulkheadError(error.code, error.message, error.exitCode));
      else waiting.get(id)?.resolve(value);
      waiting.delete(id);
    }
  });
  worker.on(
    "error",
    (error) => (stopped = new BulkheadError("store_unavailable", `The store stopped: ${messageOf(error)}`)),
  );
  const exited = new Promise<void>((resolve) => worker.on("exit", () => resolve())).then(() => {
    stopped ??= new BulkheadError("store_unavailable", "The store is closed.");
    for (const waiter of waiting.values()) waiter.reject(stopped);
  });

  const call = (name: Request["name"], args: unknown): Promise<unknown> => {
    if (stopped) return name === "close" ? exited : Promise.reject(stopped);
    worker.postMessage({ id: ++lastId, name, args } satisfies Request);
    return name === "close" ? exited : answerTo(lastId);
  };
  await answerTo(0);
  // The operations live in the worker; this thread knows only their types. `then` must stay absent.
  return new Proxy({} as Store, {
    get: (_, name) => (name === "then" ? undefined : (args: unknown) => call(name as Request["name"], args)),
  });
}

/** The record is for the folder's owner alone. SQLite gives its other files the same mode. */
function createDatabaseFile(folder: string): string {
  const file = join(folder, DATABASE_FILE);
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    // Only a new file is opened: closing any descriptor of a database drops this process's locks on it.
    closeSync(openSync(file, "wx", 0o600));
  } catch (error) {
    if (codeOf(error) === "EEXIST") return file;
    const fix = "Run as the folder's owner, or point `data` elsewhere.";
    throw new BulkheadError(
      "data_unusable",
      `The data folder ${folder} cannot be used (${codeOf(error)}). ${fix}`,
    );
  }
  return file;
}
