import { type Project, SHELL_AGENT } from "../support/project.ts";

/** Agents that run their prompt as a script. A message to one is thus a script too. */
export const shells = (...names: string[]) => Object.fromEntries(names.map((name) => [name, SHELL_AGENT]));

/** A host that takes queued turns, as those that agents start are. */
export async function serving(made: Project) {
  const host = await made.host();
  await host.serve();
  return host;
}

/** A turn as Omni's intake would admit it, with no NATS. */
export async function chatTurn(made: Project, name: string, chat: string, prompt: string, sender = chat) {
  const host = await made.host();
  const trigger = host.config.triggers.get(name)!;
  return host.run(trigger, {
    ...{ trigger: name, agent: trigger.agent.name, conversation: `i/${chat}`, payload: "null", prompt },
    scope: { instance: "i", chat, sender },
    origin: { source: "omni", resets: 0 },
  });
}
