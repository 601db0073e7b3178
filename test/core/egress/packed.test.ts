import { createCipheriv, createHash } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import * as zlib from "node:zlib";
import { expect, test } from "vitest";
import { searchPacked } from "../../../src/core/egress/packed.ts";
import { Redactor } from "../../../src/core/secrets/redactor.ts";
import { until } from "../../support/project.ts";
import { upstream } from "../../support/upstream.ts";
import { brokered, TOKEN } from "./turn.ts";

const { Z_SYNC_FLUSH, BROTLI_OPERATION_FLUSH, BROTLI_PARAM_QUALITY } = zlib.constants;
const QUICK = { params: { [BROTLI_PARAM_QUALITY]: 2 } };
const CODINGS = {
  gzip: {
    pack: (bytes: Buffer) => zlib.gzipSync(bytes),
    packer: () => zlib.createGzip({ flush: Z_SYNC_FLUSH }),
    salvage: (bytes: Buffer) => zlib.gunzipSync(bytes, { finishFlush: Z_SYNC_FLUSH }),
  },
  deflate: {
    pack: (bytes: Buffer) => zlib.deflateSync(bytes),
    packer: () => zlib.createDeflate({ flush: Z_SYNC_FLUSH }),
    salvage: (bytes: Buffer) => zlib.inflateSync(bytes, { finishFlush: Z_SYNC_FLUSH }),
  },
  br: {
    pack: (bytes: Buffer) => zlib.brotliCompressSync(bytes, QUICK),
    packer: () => zlib.createBrotliCompress({ flush: BROTLI_OPERATION_FLUSH }),
    salvage: (bytes: Buffer) => zlib.brotliDecompressSync(bytes, { finishFlush: BROTLI_OPERATION_FLUSH }),
  },
};
const EACH = Object.entries(CODINGS);
const noise = (size: number) =>
  createCipheriv("aes-128-ctr", Buffer.alloc(16), Buffer.alloc(16)).update(Buffer.alloc(size));
const digest = (bytes: Buffer) => createHash("sha256").update(bytes).digest("hex");

test("a compressed download arrives with the bytes and the headers that it has outside", async () => {
  const content = Buffer.concat([noise(1_500_000), Buffer.alloc(3_000_000, "text ")]);
  const bodies: [encoding: string, body: Buffer][] = [
    ...EACH.map(([name, { pack }]): [string, Buffer] => [name, pack(content)]),
    ["gzip", zlib.gzipSync("small")],
    ["gzip", Buffer.concat([zlib.gzipSync("two"), zlib.gzipSync("members"), Buffer.alloc(200_000)])],
    ["gzip, br", CODINGS.br.pack(zlib.gzipSync(content))],
  ];
  const server = await upstream(({ url }, response) => {
    const [encoding, body] = bodies[Number(url.slice(1))]!;
    response.setHeader("content-encoding", encoding).end(body);
  });
  const { stdout } = await brokered([`GET ${server.url}/*`]).sh(
    `for n in 0 1 2 3 4 5; do
       curl -s -o a.tar.gz -w '%header{content-encoding} %header{content-length} ' ${server.url}/$n; sha256sum <a.tar.gz
     done`,
  );
  expect(stdout).toBe(bodies.map(([name, body]) => `${name} ${body.length} ${digest(body)}  -\n`).join(""));
});

test.each(EACH)(
  "no part of a secret can be unpacked from the %s bytes that arrived",
  async (name, coding) => {
    const server = await upstream(async ({ url }, response) => {
      response.setHeader("content-encoding", name);
      if (url === "/late")
        return response.end(coding.pack(Buffer.concat([noise(900_000), Buffer.from(TOKEN)])));
      const packer = coding.packer();
      packer.pipe(response);
      packer.write("first line\n");
      await until(() => server.requests.some((seen) => seen.url === "/seen"), "the first line to arrive");
      for (const piece of [TOKEN.slice(0, 12), TOKEN.slice(12, -1)]) await sleep(250, packer.write(piece));
      packer.end(`${TOKEN.slice(-1)}\n`);
    });
    const other = await upstream((seen, response) => (server.requests.push(seen), response.end()));
    const { stdout, entries } = await brokered([`GET ${server.url}/*`, `GET ${other.url}/seen`]).sh(
      `curl -s -o late ${server.url}/late; echo $?
     curl -sN -o slow ${server.url}/slow & until [ -s slow ]; do sleep 0.05; done
     curl -s ${other.url}/seen; wait $!; echo $?
     base64 -w0 late; echo; base64 -w0 slow`,
    );
    const [lateExit, slowExit, late, slow] = stdout.split("\n");
    expect([lateExit, slowExit]).not.toContain("0");
    const arrived = coding.salvage(Buffer.from(late!, "base64"));
    expect(arrived.length).toBeGreaterThan(0);
    expect(arrived.includes(TOKEN.slice(0, 4))).toBe(false);
    expect(coding.salvage(Buffer.from(slow!, "base64")).toString()).toBe("first line\n");
    expect(entries.filter(({ summary }) => summary.includes("holds a secret"))).toHaveLength(2);
  },
);

test("what cannot be searched does not arrive", async () => {
  const hidden = zlib.gzipSync(TOKEN);
  const bodies: [encoding: string, body: Buffer, cause: string][] = [
    ["zstd", Buffer.from("x"), "cannot be searched for secrets"],
    ["gzip", Buffer.from("not gzip at all"), "is not valid gzip"],
    ["gzip", zlib.gzipSync("cut short").subarray(0, -9), "is not valid gzip"],
    ["gzip", Buffer.concat([zlib.gzipSync("a"), Buffer.alloc(1), hidden]), "after the end of its gzip"],
    ["deflate", Buffer.concat([zlib.deflateSync("a"), hidden]), "after the end of its deflate"],
    ["br", Buffer.concat([zlib.brotliCompressSync("a"), hidden]), "after the end of its br"],
    ["gzip, gzip", zlib.gzipSync(zlib.gzipSync(Buffer.alloc(70 * 2 ** 20))), "over 1100 times its size"],
  ];
  const server = await upstream(({ url }, response) => {
    const [encoding, body] = bodies[Number(url.slice(1))]!;
    response.setHeader("content-encoding", encoding).end(body);
  });
  const { stdout } = await brokered([`GET ${server.url}/*`]).sh(`curl -s '${server.url}/[0-6]'`);
  expect(stdout.trim().split("\n")).toEqual(bodies.map(([, , cause]) => expect.stringContaining(cause)));
});

test.each(EACH)(
  "however %s is cut, a clean body stays packed, and one with a secret goes to the scrubber",
  async (name, { pack }) => {
    const pass = async (body: Buffer, size: number) => {
      async function* cut() {
        for (let at = 0; at < body.length; at += size) yield body.subarray(at, at + size);
      }
      const options = { encodings: [name], redactor: new Redactor([TOKEN]), isStream: false };
      const { isPacked, chunks } = await searchPacked(cut(), options);
      return { isPacked, bytes: await buffer(chunks) };
    };
    const clean = pack(Buffer.from(`some ${TOKEN.slice(0, -1)}`));
    const dirty = Buffer.from(`a ${TOKEN}`);
    for (const size of [1, 2, 7, 1000]) {
      expect(await pass(clean, size)).toEqual({ isPacked: true, bytes: clean });
      expect(await pass(pack(dirty), size)).toEqual({ isPacked: false, bytes: dirty });
    }
  },
);

test("a secret in the file name of a gzip header does not arrive", async () => {
  const packed = zlib.gzipSync("text");
  packed[3] = 0x08;
  const body = Buffer.concat([packed.subarray(0, 10), Buffer.from(`${TOKEN}\0`), packed.subarray(10)]);
  const server = await upstream((_, response) => response.setHeader("content-encoding", "gzip").end(body));
  expect((await brokered([`GET ${server.url}/`]).sh(`curl -s ${server.url}/`)).stdout).toBe("text");
});
