import type { Capability } from "../../../core/types/observation.ts";
import { list } from "../../../lib/text.ts";
import type { ExoSettings } from "./settings.ts";
import type { ShownAgent, ShownConversation } from "./show.ts";

/** Exo takes any name for a provider, so one that is not known to confine counts as one that does not. */
const SANDBOXES = ["docker", "daytona", "e2b", "sprites", "vercel", "apple-container", "aws-agentcore"];

export interface ExoState {
  agent: ShownAgent;
  conversation: ShownConversation;
  /** By the path that Exo printed. */
  moduleDigests: Readonly<Record<string, string>>;
  installedTools: string[];
}

/** What lets this agent change its own next turn. */
export function exoCapabilities(
  { agent, conversation, moduleDigests, installedTools }: ExoState,
  settings: Pick<ExoSettings, "agent" | "conversation" | "trustedModules">,
): Capability[] {
  const found: Capability[] = [];
  const add = (token: Capability["token"], detail: string, fix: string): void =>
    void found.push({ token, detail, fix });
  const update = `exo agent update ${settings.agent}`;
  const records = [
    { ...agent, noun: "agent", names: settings.agent },
    { ...conversation, noun: "conversation", names: `${settings.agent} ${settings.conversation}` },
  ];

  if (agent.toolCreation)
    add(
      "agent_authored_tools",
      "The agent can write its own tools.",
      `Run \`${update} --tool-creation disabled\`.`,
    );
  if (agent.toolModules.length > 0)
    add(
      "tool_module",
      `The agent loads ${list(agent.toolModules)} outside its sandbox.`,
      `Run \`${update} --clear-tool-modules\`.`,
    );
  for (const { noun, names, mounts } of records) {
    for (const { text } of mounts.filter(({ writable }) => writable))
      add(
        "read_write_mount",
        `The ${noun} can write ${text}.`,
        `Run \`exo ${noun} mount remove ${names} GUEST_PATH\`, and add it again without --rw.`,
      );
  }
  if (agent.harness === "exo") {
    add(
      "self_rebuilding_harness",
      "The exo harness can rebuild Exo and install tools.",
      "Create the agent with another harness.",
    );
  } else if (agent.harnessModule !== undefined) {
    const digest = moduleDigests[agent.harnessModule];
    if (digest === undefined || !settings.trustedModules.includes(digest)) {
      add(
        "harness_module",
        `The harness ${agent.harnessModule} runs outside the sandbox.`,
        `If you have read it and trust it, add under \`exo\`: trusted_modules: ["${digest}"]`,
      );
    }
  }
  if (installedTools.length > 0)
    add(
      "installed_tools",
      `Installed tools run outside the sandbox: ${list(installedTools)}.`,
      "Remove them from that place.",
    );
  for (const { noun, names, providers } of records) {
    const loose = providers.find((provider) => !SANDBOXES.includes(provider.replaceAll("_", "-")));
    if (loose !== undefined)
      add(
        "unsandboxed_provider",
        `The ${noun}'s provider, ${loose}, is not known to confine its shell.`,
        `Run \`exo ${noun} update ${names} --sandbox-provider docker\`.`,
      );
  }
  return found;
}
