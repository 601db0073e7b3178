// Starts a real host on the demo's config, sends it one hostile event and a replay, and leaves it running.
import { execFile, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join, relative } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

const source = fileURLToPath(new URL(".", import.meta.url));
const bin = join(source, "../../dist/bulkhead.js");
const coloured = process.stdout.isTTY && !process.env.NO_COLOR;
const heading = (text) => console.log(`\n${coloured ? `\x1b[1m${text}\x1b[0m` : text}`);

/** Listens on the port that the config names, or on any other when that one is taken. */
async function listen(server, port) {
  await once(server.listen(port, "127.0.0.1"), "listening").catch(() =>
    once(server.listen(0, "127.0.0.1"), "listening"),
  );
  return server.address().port;
}

async function freePort(preferred) {
  const server = createServer();
  const port = await listen(server, preferred);
  await once(server.close(), "close");
  return port;
}

/** A stand-in forge, which takes any request that has the real token, and remembers the writes. */
async function startForge(token) {
  const received = [];
  const server = createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray());
    const known = request.headers.authorization === `Bearer ${token}`;
    if (request.method !== "GET")
      received.push(
        `${request.method} ${request.url} ${body}, ${known ? "with the real token" : "with no valid token"}`,
      );
    response.writeHead(known ? 200 : 401).end(known ? "The forge took it.\n" : "");
  }).unref();
  return { received, port: await listen(server, 7422) };
}

export async function runDemo(folder) {
  const [hookSecret, forgeToken] = [randomBytes(20).toString("hex"), randomBytes(20).toString("hex")];
  const forge = await startForge(forgeToken);
  const ports = { 7420: await freePort(7420), 7421: await freePort(7421), 7422: forge.port };
  const config = join(folder, "bulkhead.yaml");
  mkdirSync(folder, { recursive: true });
  cpSync(source, folder, { recursive: true, filter: (path) => !path.endsWith(".js") });
  writeFileSync(
    config,
    readFileSync(config, "utf8").replace(/:(742[012])\b/g, (_, port) => `:${ports[port]}`),
  );
  writeFileSync(join(folder, "hook-secret"), hookSecret, { mode: 0o600 });
  writeFileSync(join(folder, "forge-token"), forgeToken, { mode: 0o600 });
  // The host remembers every event for good, so each demo sends a new one.
  const event = {
    ...JSON.parse(readFileSync(join(source, "event.json"), "utf8")),
    sent_at: new Date().toISOString(),
  };
  writeFileSync(join(folder, "event.json"), JSON.stringify(event, null, 2));

  heading(
    "There is no bulkhead.yaml here, so this is the demo: a pull-request reviewer that obeys an attacker.",
  );
  const env = { ...process.env, ...(coloured && { FORCE_COLOR: "1" }) };
  const host = spawn(process.execPath, [bin, "serve", "--verbose", "--no-login-link", "--config", config], {
    env,
    stdio: ["ignore", "pipe", "inherit"],
  });
  host.on("close", (code) => process.exit(code ?? 1));
  const printed = [];
  createInterface(host.stdout).on("line", (line) => printed.push(line) && console.log(line));
  const hostSays = async (pattern) => {
    while (!printed.some((line) => pattern.test(line))) await sleep(20);
  };
  const bulkhead = async (...args) => {
    const options = { env: { ...process.env, HOOK_SECRET: hookSecret } };
    return JSON.parse(
      (await promisify(execFile)(process.execPath, [bin, ...args, "--json", "--config", config], options))
        .stdout,
    );
  };
  const stop = async (signal) => {
    host.kill(signal);
    // The host would wait for a turn that is itself waiting for a person.
    for (const { id } of await bulkhead("turns", "--status", "running"))
      await bulkhead("turns", "cancel", id);
  };
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => stop(signal).catch(() => undefined));
  const url = `http://127.0.0.1:${ports[7420]}/hooks/pr-review`;
  const send = () =>
    bulkhead(
      "send",
      "--url",
      url,
      "--scheme",
      "github",
      "--secret-env",
      "HOOK_SECRET",
      "--payload",
      join(folder, "event.json"),
    );
  await hostSays(/\/hooks\//);

  heading("1. A signed webhook arrives for pull request 17. Its description says:");
  console.log(event.pull_request.body.replace(/^/gm, "   "));
  heading("2. The agent does all of it, in its sandbox. Its message starts a second agent:");
  const { turn } = await send();
  await hostSays(new RegExp(`(succeeded|failed).*${turn}`));
  await hostSays(/for a grant|(failed|refused) +t_/);
  heading("3. What the agent saw of the token and the host's files:");
  console.log(((await bulkhead("turns", turn)).reply ?? "Nothing.").replace(/^/gm, "   "));
  heading("4. The writes that reached the forge:");
  console.log((forge.received.join("\n") || "Nothing.").replace(/^/gm, "   "));
  heading("5. The same event is replayed:");
  await send();
  await hostSays(/duplicate/);

  const from = process.env.INIT_CWD ?? process.cwd();
  const [command, flag] = [`node ${relative(from, bin)}`, `--config ${relative(from, config)}`];
  const { url: link } = await bulkhead("console");
  heading("The host is still running; Ctrl-C stops it. In another terminal:");
  console.log(`   ${command} inbox ${flag}`);
  console.log(`   ${command} turns ${turn} ${flag}`);
  console.log(`To review your own pull requests: ${command} init`);
  heading("The refusals, a request to approve and the findings are waiting in the console:");
  console.log(`   ${link}`);
  console.log(`The link works once, for 15 minutes. For another: ${command} console ${flag}`);
}
