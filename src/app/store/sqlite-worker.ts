// The thread that owns the SQLite connection. Calls that arrive together share one commit.
import { once } from "node:events";
import { parentPort, receiveMessageOnPort } from "node:worker_threads";
import { AnchoredEngine } from "../../store/anchor.ts";
import { databaseFailure } from "../../store/failure.ts";
import type { Reply, Request } from "../../store/store.ts";
import { operationNamed } from "./operations.ts";

const MAX_BATCH = 256;

if (!parentPort) throw new Error("The store's worker must run as a worker thread.");
const port = parentPort;
const file = String((await once(port, "message"))[0]);

function failure(id: number, error: unknown): Reply {
  const { code, message, exitCode } = databaseFailure(file, error);
  return { id, error: { code, message, exitCode } };
}

function serve(engine: AnchoredEngine): void {
  port.on("message", (first: Request) => {
    const requests = [first];
    for (let next; requests.length < MAX_BATCH && (next = receiveMessageOnPort(port));)
      requests.push(next.message as Request);
    const calls = requests.flatMap(({ id, name, args }) =>
      name === "close" ? [] : { id, operation: operationNamed(name), args },
    );
    // The engine never waits for the event loop, so a batch is over before the next message is read.
    void engine.runBatch(calls).then((results) => {
      port.postMessage(
        calls.map(({ id }, index): Reply => {
          const result = results[index];
          return result?.status === "fulfilled" ? { id, value: result.value } : failure(id, result?.reason);
        }),
      );
      if (calls.length === requests.length) return;
      engine.close();
      port.close();
    });
  });
}

try {
  serve(new AnchoredEngine(file));
  port.postMessage([{ id: 0 }]);
} catch (error) {
  port.postMessage([failure(0, error)]);
}
