// A stand-in for the `exo` program. It prints files from its root, and logs each argv there.
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { THE_AGENT } from "../../src/core/audience/audience.ts";
import { judge } from "../../src/core/run/preflight/observe.ts";
import { deliveryOps } from "../../src/engine/admission/sql.ts";
import { grantOps } from "../../src/engine/grants/sql.ts";
import { ok } from "../../src/lib/result.ts";
import { inboxOps } from "../../src/oversight/inbox/sql.ts";
import { exoCapabilities } from "../../src/plugins/runtimes/exo/capabilities.ts";
import { parseAgent, parseConversation } from "../../src/plugins/runtimes/exo/show.ts";
import { project, type Project, SHELL_AGENT, until } from "./project.ts";

export const sample = (name: string) =>
  readFileSync(new URL(`../fixtures/exo/${name}.txt`, import.meta.url), "utf8");

/** Gives a field another value, and takes the place of its list too. */
export const withField = (text: string, key: string, value: string) =>
  text.replace(
    new RegExp(`^${key}:.*\n(  .*\n)*`, "m"),
    () => `${key}:${value.startsWith("\n") ? "" : " "}${value}\n`,
  );

export const TOOL_MAKER = sample("agent-show-tool-creation");
export const HARMLESS = withField(TOOL_MAKER, "tool_creation", "disabled");
export const CONVERSATION = sample("conversation-show");
export const REQUIRED = [
  "slug",
  "harness",
  "model",
  "tool_creation",
  "typescript_tool_modules",
  "sandbox_mounts",
  "enable_networking",
];

/** The gate's verdict on this output, with no Exo and no disk. */
export function verdictOn(agentText: string, conversationText = CONVERSATION, installedTools: string[] = []) {
  const [agent, conversation] = [
    parseAgent(agentText, "omega-lane"),
    parseConversation(conversationText, "main"),
  ];
  if (!agent.ok) return judge(agent, "refuse");
  if (!conversation.ok) return judge(conversation, "refuse");
  const state = { agent: agent.value, conversation: conversation.value, moduleDigests: {}, installedTools };
  const capabilities = exoCapabilities(state, {
    agent: "omega-lane",
    conversation: "main",
    trustedModules: [],
  });
  return judge(ok({ capabilities, notes: [], facts: {} }), "refuse");
}

export const STAND_IN = `#!/bin/bash
root=$2
printf '%s\\0' "\${@:3}" $'\\1' >> "$root/calls"
case "$3 $4" in
  "agent show") [ -e "$root/on-show" ] && . "$root/on-show"; cat "$root/agent" ;;
  "conversation show") cat "$root/conversation" ;;
  "conversation send")
    lock=\${TMPDIR:-/tmp}/exo-wakeup-locks/$(sed -n 's/^id: //p' "$root/conversation").lock
    mkdir -p "\${lock%/*}"
    until (set -C; : > "$lock") 2> /dev/null; do sleep 0.1; done
    trap 'rm "$lock"' EXIT
    printf '[09:00:00] user: %s\\n[09:00:00] agent: ' "$8"
    if [ -e "$root/on-send" ]; then . "$root/on-send"; else echo done; fi ;;
  *) exit 2 ;;
esac
`;

export function exoConfig({
  gate = "refuse",
  exo = {},
  agent = {},
  trigger = {},
  triggers = {},
  ...rest
}: Record<string, object | string | number> = {}) {
  const settings = { root: "./.exo", agent: "omega-lane", conversation: "main", ...(exo as object) };
  return {
    ...rest,
    agents: {
      shell: SHELL_AGENT,
      lab: { runtime: "exo", binary: "./exo", gate, exo: settings, ...(agent as object) },
    },
    triggers: { lab: { agent: "lab", ...(trigger as object) }, ...(triggers as object) },
  };
}

export function exoProject(shown: string, config: Parameters<typeof exoConfig>[0] = {}) {
  return project(exoConfig(config), {
    files: { exo: STAND_IN, ".exo/agent": shown, ".exo/conversation": CONVERSATION },
    // It is part of the policy that a grant is for, so this process and spawned hosts must agree on it.
    env: { HOME: homedir() },
  });
}

/** Every argv that the stand-in got, after `--root ROOT`. */
export function callsOf({ dir }: Project) {
  const file = join(dir, ".exo/calls");
  const calls = existsSync(file) ? readFileSync(file, "utf8").split("\x01\0").slice(0, -1) : [];
  return calls.map((call) => call.split("\0").slice(0, -1));
}

export const promptsSent = (bulkhead: Project) =>
  callsOf(bulkhead).flatMap((call) => (call[1] === "send" ? call.slice(5) : []));

/** Queues a turn as a source would. */
export async function enqueue(bulkhead: Project, trigger: string, prompt: string) {
  const host = await bulkhead.host();
  const { agent, conversation = null } = host.config.triggers.get(trigger)!;
  const turn = {
    trigger,
    agent: agent.name,
    conversation,
    scope: {},
    audience: THE_AGENT,
    origin: { source: "test" },
    payload: "null",
    prompt,
  };
  const admitted = await host.store.run(deliveryOps.admit, {
    turn,
    deliveryId: null,
    keys: [],
    maxOpen: 100,
  });
  host.wake();
  return admitted.turn as string;
}

/** Waits for the oldest item of the inbox. */
export async function nextRequest(bulkhead: Project) {
  const { store } = await bulkhead.host();
  return store.run(
    grantOps.grant,
    (await until(async () => (await store.run(inboxOps.inbox, { limit: 1 }))[0], "a request")).id,
  );
}

export async function approve(bulkhead: Project, { id, digest }: { id: string; digest: string }) {
  const host = await bulkhead.host();
  const answer = await host.store.run(grantOps.approve, { id, digest, by: "ada" });
  host.wake();
  return answer;
}
