import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { AgentResult } from "../../../contracts/runtime.ts";
import type { TurnContext } from "../../../core/run/context.ts";
import { promptOf } from "../../../core/run/preflight/prompt.ts";
import type { Observation } from "../../../core/types/observation.ts";
import { realPath } from "../../../lib/paths.ts";
import { callExo, describeExit, viewFor } from "./call.ts";
import { viewFacts } from "./observe.ts";
import { parseMessages, replyIn } from "./reply.ts";
import { EXO_COVERAGE, type ExoAgent } from "./settings.ts";
import { exoOps } from "./sql.ts";

/** Linux takes 128 KiB in one argument. */
const MAX_PROMPT_BYTES = 128_000;
const POLL_MS = 200;

/** The queue keeps one trigger's turns apart. This keeps those of several triggers and hosts apart. */
export async function takeConversation(
  { host, lease, signal }: TurnContext,
  { exo }: ExoAgent,
): Promise<void> {
  const name = JSON.stringify([realPath(exo.root), exo.agent, exo.conversation]);
  while (!(await host.store.run(exoOps.takeConversation, { lease, name })))
    await sleep(POLL_MS, undefined, { signal });
}

/** Sends the prompt to an agent that has passed the gate. */
export async function runExo(
  context: TurnContext,
  agent: ExoAgent,
  observed: Observation,
): Promise<AgentResult> {
  const { host, trigger, door, signal } = context;
  const prompt = promptOf(context).replaceAll("\0", "\ufffd");
  if (prompt.trim() === "") return { failure: "The prompt is empty. Set `prompt`, or give --prompt." };
  if (Buffer.byteLength(prompt) > MAX_PROMPT_BYTES)
    return {
      failure: `Exo takes a prompt of up to ${MAX_PROMPT_BYTES} bytes. Quote less of the event in \`prompt\`.`,
    };
  door.recorder.add({ kind: "note", summary: EXO_COVERAGE, data: { sandbox: "exo" } });
  door.recorder.add({ kind: "prompt", summary: prompt, data: { prompt } });
  await door.recorder.flush();

  const { modules, writable } = viewFacts.parse(observed.facts);
  const files = Object.keys(modules).map((path) => resolve(agent.exo.workdir, path));
  const view = viewFor(host.config, agent, files, writable);
  const ran = await callExo(
    agent,
    { kind: "send", prompt },
    { view, maxBytes: trigger.limits.output, signal },
  );
  if (!ran.ok) return { failure: `Exo ${ran.reason}.` };

  const { code } = ran.value;
  const stdout = host.vault.redactor.ofTurn(trigger).text(ran.value.stdout);
  const stderr = host.vault.redactor.text(ran.value.stderr);
  const messages = parseMessages(stdout, prompt);
  for (const { role, text } of messages)
    door.recorder.add({ kind: "claim", summary: `${role}: ${text}`, data: { type: "text", role, text } });
  door.recorder.add({
    kind: "exit",
    summary: `Exo exited with ${code}`,
    data: { code, stderr: stderr.slice(-2000) },
  });
  if (code !== 0) return { failure: `Exo ${describeExit({ code, stdout, stderr })}.` };
  const reply = replyIn(messages);
  return reply === undefined
    ? { failure: "Exo printed no reply. See `exo conversation events`." }
    : { reply };
}
