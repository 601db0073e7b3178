// A host with one webhook, whose turns run the script in the event and may use a stand-in site.
import { once } from "node:events";
import { connect } from "node:net";
import { onTestFinished } from "vitest";
import { deliver, HOOK_SECRET, project, until } from "../support/project.ts";
import { signDelivery } from "../support/schemes.ts";
import { upstream } from "../support/upstream.ts";
import { type Served, WEBHOOK } from "./host.ts";

const SCRIPT_AGENT = {
  runtime: "command",
  command: ["bash", "-c", 'eval "$(jq -r .script /run/bulkhead/event.json)"'],
};

export async function rig({ config = {}, network = [] as unknown[] } = {}) {
  const gates = new Map<string, () => void>();
  const site = await upstream(({ url }, response) => {
    // A read that succeeds is looked up in the store, for dead drops. A gate must not need the store.
    if (url.startsWith("/wait/")) gates.set(url, () => response.writeHead(404).end());
    else response.end("ok");
  });
  const allow = {
    commands: ["**"],
    network: [
      `* ${site.url}/*`,
      `GET ${site.url}/wait/*`,
      { request: `POST ${site.url}/ask/*`, ask: true },
      ...network,
    ],
  };
  const bulkhead = project({
    agents: { shell: SCRIPT_AGENT },
    triggers: {
      work: { agent: "shell", webhook: WEBHOOK, prompt: "-", allow },
      timed: { agent: "shell", webhook: { ...WEBHOOK, scheme: "stripe" }, prompt: "-" },
    },
    ...config,
  });
  let sent = 0;
  const send = (host: Served, script = ":") => deliver(`${host.hooks}/hooks/work`, { script, n: ++sent });
  return {
    bulkhead,
    site,
    send,
    /** A line of script that stops a turn at a gate. */
    wait: (name: string) => `curl -s ${site.url}/wait/${name}`,
    /** Resolves, once a turn is at the gate, to what opens it. */
    reached: (name: string) => until(() => gates.get(`/wait/${name}`), `a turn to reach ${name}`),
    /** The paths that the site was asked for, gates aside. */
    paths: () => site.requests.map(({ url }) => url).filter((url) => !url.startsWith("/wait/")),
    /** Sends an event, and resolves to the status of its turn. */
    async outcome(host: Served, script?: string) {
      const { body } = await send(host, script);
      return body.turn ? (await host.ended(body.turn)).status : body.error.code;
    },
  };
}

/** A client that sends these bytes and no more. `answer` is all that came back when the host hung up. */
export async function rawClient(url: string, bytes: string | Buffer = "") {
  const socket = connect(Number(new URL(url).port), "127.0.0.1").on("error", () => undefined);
  onTestFinished(() => void socket.destroy());
  let text = "";
  socket.on("data", (chunk) => (text += chunk));
  const answer = new Promise<string>((resolve) => socket.on("close", () => resolve(text)));
  await once(socket, "connect");
  await new Promise((resolve) => socket.write(bytes, resolve));
  return { socket, answer, heard: () => text };
}

/** Signs and posts these very bytes. */
export async function postSigned(host: Served, text: string, more: Record<string, string> = {}) {
  const body = Buffer.from(text);
  const id = `d${Math.random()}`;
  const headers = signDelivery({ settings: { scheme: "github" }, secret: HOOK_SECRET, id, nowMs: 0, body });
  const response = await fetch(`${host.hooks}/hooks/work`, {
    method: "POST",
    body,
    headers: { ...headers, ...more },
  });
  return { status: response.status, body: JSON.parse(await response.text()) };
}
