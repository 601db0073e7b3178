// What a sender or a turn can make the host hold or compute is bounded. Each fixture here is bounded too.
import { once } from "node:events";
import { connect } from "node:net";
import { expect, test } from "vitest";
import { z } from "zod";
import { parseJson } from "../../../src/lib/json.ts";
import { readJsonLines } from "../../../src/plugins/runtimes/json-lines.ts";
import { deliver, project } from "../../support/project.ts";

// As a list of chunks, this body would need some 200 MB of heap.
const CHUNKS = 1_000_000;
const SMALL_HEAP = { NODE_OPTIONS: "--max-old-space-size=80" };
const webhook = { scheme: "github", secret: { env: "HOOK_SECRET" } };

test("an unsigned body in one-byte chunks does not exhaust the host", async () => {
  const { url } = await project(
    { triggers: { work: { agent: "shell", webhook } } },
    { env: SMALL_HEAP },
  ).serve();
  const socket = connect(Number(new URL(url).port), "127.0.0.1");
  socket.write(
    `POST /hooks/work HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n${"1\r\nx\r\n".repeat(CHUNKS)}0\r\n\r\n`,
  );
  expect(String((await once(socket, "data"))[0])).toMatch(/^HTTP\/1.1 401/);
  socket.destroy();
  expect((await deliver(`${url}/hooks/work`, {})).body.status).toBe("accepted");
});

test("nor does a turn's request in one-byte chunks", async () => {
  const script = `exec 3<>/dev/tcp/127.0.0.2/80; printf 'POST / HTTP/1.1\\r\\nHost: x\\r\\nTransfer-Encoding: chunked\\r\\n\\r\\n' >&3
    printf -v part '1\\r\\nx\\r\\n%.0s' {1..1000}; for n in {1..${CHUNKS / 1000}}; do printf %s "$part"; done >&3
    printf '0\\r\\n\\r\\n' >&3; read -r _ status _ <&3; echo $status`;
  const bulkhead = project({ triggers: { work: { agent: "shell" } } }, { env: SMALL_HEAP });
  expect(await bulkhead.cli(["run", "work", "--", "bash", "-c", script])).toMatchObject({
    code: 0,
    stdout: "403\n",
  });
});

test("JSON with over a million values is refused unparsed", () => {
  expect(parseJson(`[${"0,".repeat(1_000_000)}0]`)).toEqual({ ok: false, reason: "holds too many values" });
  expect(parseJson(`[${"0,".repeat(999_999)}0]`).ok).toBe(true);
});

test.each([
  ["\n", 1e6],
  ["{\n", 1e6],
  ["{}\n", 1e6],
  [`{"a":[${"0,".repeat(10_000)}0]}\n`, 100],
])("a transcript padded with junk is given up on early (case %#)", (junk, times) => {
  let checked = 0;
  const schema = z.unknown().transform(() => checked++);
  expect(readJsonLines(schema, `{"real":1}\n${junk.repeat(times)}`)).toEqual([]);
  expect(checked).toBeLessThan(40_000);
  expect(readJsonLines(schema, `{"real":1}\n${junk}`).length).toBeGreaterThan(0);
});
