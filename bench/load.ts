import { once } from "node:events";
import { connect } from "node:net";
import { delivery } from "./host.ts";

const CONNECTIONS = 64;

/**
 * Posts `count` different signed deliveries over kept-alive connections, and resolves to deliveries a
 * second. They are signed beforehand and written as bytes, since the sender shares the machine.
 */
export async function postDeliveries(url: string, count: number, expected: string): Promise<number> {
  const { hostname, port, host, pathname } = new URL(url);
  const requests = Array.from({ length: count }, () => {
    const { headers, body } = delivery();
    const lines = Object.entries({ host, ...headers, "content-length": body.length }).map((one) =>
      one.join(": "),
    );
    return Buffer.concat([Buffer.from(`POST ${pathname} HTTP/1.1\r\n${lines.join("\r\n")}\r\n\r\n`), body]);
  });
  const sockets = Array.from({ length: Math.min(count, CONNECTIONS) }, () => connect(Number(port), hostname));
  await Promise.all(sockets.map((socket) => once(socket.setNoDelay(), "connect")));

  const start = performance.now();
  await Promise.all(
    sockets.map(
      (socket) =>
        new Promise<void>((resolve, reject) => {
          const next = (): void => {
            const request = requests.pop();
            if (request) socket.write(request);
            else resolve(void socket.destroy());
          };
          socket.on("error", reject).on("data", (answer: Buffer) => {
            if (answer.includes(" 200 ") && answer.includes(expected)) next();
            else reject(new Error(`A delivery was answered with: ${answer.toString()}`));
          });
          next();
        }),
    ),
  );
  return count / ((performance.now() - start) / 1000);
}
