// Stands between a host and a server, as a network that is slow, or fails at a chosen moment.
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { onTestFinished } from "vitest";

export async function relayTo(port: number, lagMs = 0) {
  const sockets = new Set<Socket>();
  let cut: { text: string; when: "before" | "after" } | undefined;
  let freeze: { text: string; withheld: number } | undefined;
  let held: (() => unknown)[] | undefined;
  let cuts = 0;
  const pass = (act: () => unknown) => (held ? held.push(act) : lagMs ? setTimeout(act, lagMs) : act());

  const server = createServer({ noDelay: true }, (host) => {
    const far = connect({ port, host: "127.0.0.1", noDelay: true });
    let dropsAnswer = false;
    const sever = () => (cuts++, host.destroy());
    for (const [one, other] of [
      [host, far],
      [far, host],
    ] as const)
      sockets.add(one.on("error", () => undefined).on("close", () => pass(() => other.end())));
    far.on("data", (bytes) => (dropsAnswer ? sever() : pass(() => host.write(bytes))));
    host.on("data", (bytes: Buffer) => {
      if (cut && bytes.includes(cut.text)) {
        dropsAnswer = cut.when === "after";
        cut = undefined;
        if (!dropsAnswer) return void sever();
      }
      if (freeze && bytes.includes(freeze.text)) {
        far.write(bytes.subarray(0, bytes.length - freeze.withheld));
        bytes = bytes.subarray(bytes.length - freeze.withheld);
        [held, freeze] = [[], undefined];
      }
      pass(() => far.write(bytes));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return {
    port: (server.address() as AddressInfo).port,
    cutAt: (text: string, when: "before" | "after") => void (cut = { text, when }),
    cuts: () => cuts,
    /** Nothing passes after the first message with this text, nor do its last `withheld` bytes. */
    freezeAt: (text: string, withheld = 0) => void (freeze = { text, withheld }),
    isFrozen: () => held !== undefined,
    thaw() {
      const acts = held ?? [];
      held = undefined;
      for (const act of acts) act();
    },
  };
}
