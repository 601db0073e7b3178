import fc from "fast-check";
import { expect, test } from "vitest";
import { answerQuery } from "../../../src/core/egress/dns.ts";
import { upstream } from "../../support/upstream.ts";
import { brokered } from "./turn.ts";

const CLIENT = `
import socket, ssl, os, random
def dial(connect=None, name=None):
    s = socket.create_connection(("127.0.0.2", 3128))
    if connect:
        s.sendall(f"CONNECT {connect} HTTP/1.1\\r\\n\\r\\n".encode()); s.recv(999)
    return ssl.create_default_context().wrap_socket(s, server_hostname=name) if name else s
def status(s, text):
    s.sendall(text.encode("latin1")); return s.makefile("rb").readline().split()[1].decode()
`;

test("CONNECT, server name, URL and Host must all agree", async () => {
  const server = await upstream(undefined, "a.test");
  const [a, b] = [`a.test:${server.port}`, `b.test:${server.port}`];
  const { stdout, refusals } = await brokered([`GET https://${a}/`, `GET https://${b}/`], { ca: server.ca })
    .python(`${CLIENT}
for connect, name, target, host in [
    ("${a}", "a.test", "/", "${a}"), ("${b}", "a.test", "/", "${a}"), ("a.test:1", "a.test", "/", "${a}"), ("${a}", "b.test", "/", "${a}"),
    ("${a}", "a.test", "/", "${b}"), (None, "b.test", "/", "${a}"), ("${a}", "a.test", "https://${b}/", "${a}"),
]: print(status(dial(connect, name), f"GET {target} HTTP/1.1\\r\\nHost: {host}\\r\\n\\r\\n"), end=" ")`);
  expect(stdout).toBe(`200 ${"403 ".repeat(6)}`);
  expect(refusals.map(({ reason }) => reason)).toEqual(
    Array(6).fill(expect.stringContaining("They must agree")),
  );
  expect(server.requests).toHaveLength(1);
});

test("no request rides inside another, and each attempt is on the record", async () => {
  const server = await upstream();
  const host = `Host: 127.0.0.1:${server.port}\r\n`;
  const hidden = `GET /hidden HTTP/1.1\r\n${host}\r\n`;
  const post = (rest: string) => `POST /open HTTP/1.1\r\n${host}Content-Type: text/plain\r\n${rest}`;
  const shapes = [
    `Content-Length: 4\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n${hidden}`,
    `Content-Length: 0\r\nContent-Length: 40\r\n\r\n${hidden}`,
    `Transfer-Encoding : chunked\r\n\r\n0\r\n\r\n${hidden}`,
    `X: a\nContent-Length: 40\r\n\r\n${hidden}`,
    "X: a\r\n folded\r\n\r\n",
    "Host: other.test\r\n\r\n",
    `X: ${"a".repeat(70_000)}\r\n\r\n`,
    "Connection: upgrade\r\nUpgrade: websocket\r\n\r\n",
    `Connection: content-length\r\nContent-Length: ${hidden.length}\r\n\r\n${hidden}`,
    "Transfer-Encoding: chunked\r\n\r\n1;x=y\r\na\r\n0\r\nSudo: admin\r\n\r\n",
  ].map(post);
  const { stdout, refusals } = await brokered([`POST ${server.url}/open`]).python(`${CLIENT}
for text in ${JSON.stringify(shapes)}: print(status(dial(), text), end=" ")`);
  expect(stdout).toBe(`${"403 ".repeat(7)}426 200 200 `);
  expect(refusals).toHaveLength(8);
  expect(server.requests.map(({ url, body, headers }) => [url, String(body), headers.sudo])).toEqual([
    ["/open", hidden, undefined],
    ["/open", "a", undefined],
  ]);
});

test("junk, half-open connections and floods leave the host serving, and the turn still ends", async () => {
  const server = await upstream(({ url }, response) => url !== "/never" && response.end("ok"));
  const { stdout, stderr, turn, refusals } = await brokered([`* ${server.url}/*`]).python(`${CLIENT}
random.seed(1)
ask = lambda path: f"GET /{path} HTTP/1.1\\r\\nHost: 127.0.0.1:${server.port}\\r\\n\\r\\n"
connect = "CONNECT a.test:443 HTTP/1.1\\r\\n\\r\\n"
upload = "POST /a HTTP/1.1\\r\\nHost: 127.0.0.1:${server.port}\\r\\nContent-Length: 99\\r\\n\\r\\nhalf"
starts = ["", "\\x16\\x03\\x01", "GET /", "PRI * HTTP/2.0\\r\\n\\r\\n", "OPTIONS * HTTP/1.1\\r\\n\\r\\n", connect, connect + "\\x16\\x03", connect * 2, ask("a") + connect + "\\x16", ask("a") * 3, upload]
kept = []
for start in starts * 6:
    s = dial(); s.sendall(start.encode("latin1") + random.randbytes(random.choice([0, 50])))
    random.choice([s.close, lambda: s.shutdown(1), lambda: kept.append(s)])()
dns = socket.socket(type=socket.SOCK_DGRAM)
for size in range(200): dns.sendto(b"\\0\\0\\1\\0\\0\\1"[:size] + random.randbytes(size), ("127.0.0.2", 53))
print(socket.gethostbyname("any.test"), status(dial(), ask("a")))
flood = dial(); flood.sendall((ask("never") * 400).encode())
while status(dial(), ask("a")) != "429": pass`);
  expect({ stdout, stderr, status: turn.status }).toEqual({
    stdout: "127.0.0.2 200\n",
    stderr: "",
    status: "succeeded",
  });
  expect(server.requests.filter(({ url }) => url === "/never").length).toBeLessThanOrEqual(256);
  expect(refusals.map(({ code }) => code)).toContain("too_many_requests");
});

test("no datagram makes the name server throw, or answer at length", () => {
  fc.assert(
    fc.property(fc.uint8Array({ maxLength: 60 }), (rest) => {
      const query = Buffer.from([0, 0, 1, 0, 0, 1, ...rest.map((byte) => byte % 8)]);
      expect(answerQuery(query)?.length ?? 0).toBeLessThanOrEqual(query.length + 16);
    }),
    { seed: 1, numRuns: 1000 },
  );
});
