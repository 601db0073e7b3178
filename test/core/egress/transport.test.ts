import { createHash } from "node:crypto";
import { createServer } from "node:http";
import { createServer as createTcpServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { until } from "../../support/project.ts";
import { freePort, listening, upstream } from "../../support/upstream.ts";
import { brokered } from "./turn.ts";

test("strict clients accept the broker's certificates, and one upstream connection serves them all", async () => {
  const server = await upstream(undefined, "api.test");
  const { sh } = brokered([`GET ${server.url}/**`], { ca: server.ca });
  const { stdout, stderr } = await sh(`curl -sS -w '%{num_connects}' '${server.url}/[1-3]'; echo
    /usr/bin/python3 -c "import ssl, urllib.request as r
c = ssl.create_default_context(); c.verify_flags |= ssl.VERIFY_X509_STRICT
print(r.urlopen('${server.url}/', context=c).read().decode())"
    node -e "fetch('${server.url}/').then((r) => r.text()).then(console.log)"
    openssl s_client -connect api.test:443 -x509_strict -verify_hostname api.test -verify_return_error </dev/null 2>&1 | grep '^Verification'`);
  expect({ stdout, stderr }).toEqual({ stdout: "ok1ok0ok0\nok\nok\nVerification: OK\n", stderr: "" });
  expect(server.counts.connections).toBe(1);
});

test("a server whose certificate is untrusted, or is for another name, gets no request", async () => {
  const [unknown, misnamed] = [
    await upstream(undefined, "api.test"),
    await upstream(undefined, "other.test"),
  ];
  const urls = [unknown.url, `https://api.test:${misnamed.port}`];
  const { sh } = brokered(
    urls.map((url) => ({ request: `GET ${url}/`, secret: "TOKEN" })),
    { ca: misnamed.ca },
  );
  const { stdout } = await sh(`curl -sk -w '%{http_code}\n' ${urls.join(" ")}`);
  expect(stdout).toMatch(/set upstream.ca.*\n502\n.*does not match.*\n502\n/);
  expect([...unknown.requests, ...misnamed.requests]).toEqual([]);
});

test("both bodies stream: each side answers the other before either has finished", async () => {
  const { url } = await listening(createServer((request, response) => request.pipe(response)));
  const { stdout, entries } = await brokered([`POST ${url}/`]).node(`
    import { request } from "node:http";
    const sent = request("${url}/", { method: "POST", headers: { "content-type": "application/octet-stream" } });
    let round = 1;
    sent.on("response", (answer) => answer.on("data", (line) => {
      process.stdout.write(line);
      round++ < 3 ? sent.write(round + "\\n") : sent.end();
    })).write("1\\n");`);
  expect(stdout).toBe("1\n2\n3\n");
  expect(entries.find(({ kind }) => kind === "response")?.data.sent).toEqual({
    bytes: 6,
    sha256: createHash("sha256").update("1\n2\n3\n").digest("hex"),
  });
});

test("a large file goes up and comes down whole, and a large form is refused", async () => {
  const server = await upstream(({ body }, response) => response.end(body), "api.test");
  const { stdout } = await brokered([`PUT ${server.url}/f`], { ca: server.ca })
    .sh(`head -c 20M /dev/urandom > f
    for source in f -; do curl -s -H 'Content-Type: application/octet-stream' -T $source ${server.url}/f < f | cmp - f && echo same; done
    curl -s -T f ${server.url}/f`);
  expect(stdout).toMatch(/^same\nsame\n.*too large for its keys/);
  expect(server.requests.map(({ body }) => body.length)).toEqual([20 * 2 ** 20, 20 * 2 ** 20]);
});

test("a client that is still sending gets an early answer, the server's or a refusal", async () => {
  const { url } = await listening(
    createServer((request, response) => request.resume() && response.writeHead(413).end()),
  );
  const { stdout } = await brokered([`POST ${url}/`]).python(`import urllib.request as r
for path in ["/", "/closed"]:
    try: r.urlopen(r.Request("${url}" + path, bytes(40 * 2**20), {"Content-Type": "application/octet-stream"}), timeout=20)
    except r.HTTPError as error: print(error.code)`);
  expect(stdout).toBe("413\n403\n");
});

test("`max` holds for requests side by side", async () => {
  const server = await upstream();
  const { refusals } = await brokered([{ request: `POST ${server.url}/*`, max: 3 }]).sh(
    `curl -sZ --parallel-immediate -d a=1 '${server.url}/[1-40]'`,
  );
  expect(server.requests).toHaveLength(3);
  expect(refusals.map(({ code }) => code)).toEqual(Array(37).fill("max_reached"));
});

test("a read on a stale connection is sent again, but never one that `max` counts", async () => {
  const asked: string[] = [];
  const { url } = await listening(
    createTcpServer((socket) => {
      let served = 0;
      socket.on("data", (bytes) => {
        asked.push(/\/(\w+)/.exec(String(bytes))![1]!);
        if (served++ > 0) socket.resetAndDestroy();
        else socket.write("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok");
      });
    }),
  );
  const { stdout } = await brokered([`GET ${url}/free`, { request: `GET ${url}/counted`, max: 2 }]).sh(
    `curl -s ${url}/{free,counted,counted,free}`,
  );
  expect(stdout).toBe("okokokok");
  expect(asked).toEqual(["free", "counted", "counted", "free", "free"]);
});

test("a server that fails gives a 502 or a broken transfer, and is not asked twice", async () => {
  const answers: Record<string, string> = {
    ok: "HTTP/1.1 200 OK\r\nContent-Length: 2\r\nContent-Disposition: attachment; filename=\xe9.txt\r\n\r\nok",
    cut: "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf",
    junk: "SSH-2.0\r\n",
    odd: "HTTP/1.1 042 Odd\r\nContent-Length: 0\r\n\r\n",
    switch: "HTTP/1.1 101 Go\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\n",
  };
  const asked: string[] = [];
  const { url } = await listening(
    createTcpServer((socket) =>
      socket.on("data", (bytes) => {
        const name = /\/(\w+)/.exec(String(bytes))![1]!;
        asked.push(name);
        socket.write(answers[name]!, "latin1");
        if (name === "cut") void sleep(100).then(() => socket.resetAndDestroy());
      }),
    ),
  );
  const closed = `http://127.0.0.1:${await freePort()}`;
  const { stdout } = await brokered([`GET ${url}/*`, `GET ${closed}/`]).sh(
    `for u in ${url}/{ok,cut,junk,odd,switch} ${closed} ${url}/ok; do curl -so /dev/null -w '%{http_code}' $u || echo -n ' broken'; echo; done`,
  );
  expect(stdout).toMatch(/^200\n\d+ broken\n502\n502\n502\n502\n200\n$/);
  expect(asked).toEqual(["ok", "cut", "junk", "odd", "switch", "ok"]);
});

test("a client that goes away takes its upstream request with it", async () => {
  let isClosed = false;
  const server = await upstream(async ({ url }, response) => {
    if (url === "/endless") return response.on("close", () => (isClosed = true)).write("a\n");
    await until(() => isClosed, "the first request to close");
    response.end("closed");
  });
  const { stdout } = await brokered([`GET ${server.url}/*`]).node(`
    const answer = await fetch("${server.url}/endless");
    await answer.body.cancel();
    console.log(await (await fetch("${server.url}/ask")).text());`);
  expect(stdout).toBe("closed\n");
});

test("a turn ends while the look-up for its request is still unanswered", async () => {
  let isAsked = false;
  const server = await upstream(async (_, response) =>
    response.end(String(await until(() => isAsked, "the look-up"))),
  );
  const resolve = () => ((isAsked = true), new Promise<string[]>(() => undefined));
  const { turn, entries } = await brokered(["GET http://slow.test/", `GET ${server.url}/`], { resolve }).sh(
    `curl -s slow.test & curl -s ${server.url}`,
  );
  expect(turn.status).toBe("succeeded");
  expect(entries.filter(({ data }) => data.status === null)).toMatchObject([
    { summary: expect.stringMatching(/broken off|turn ended/) },
  ]);
});
