import {
  isEnabled,
  REFUSED,
  SERVED,
  SERVED_NAMES,
  usageOf,
  type OmniPolicy,
  type ServedName,
} from "./commands.ts";

export function omniHelp(policy: OmniPolicy, topic?: ServedName): string {
  if (topic) {
    const { summary, flags = [], extra } = SERVED[topic];
    const off = isEnabled(policy, topic) ? [] : [`Off in this turn: allow.omni does not list "${extra}".`];
    const options = [...flags, "--json"].map((flag) => `  ${flag}`);
    return [`Usage: ${usageOf(topic)} [options]`, "", `${summary}.`, ...off, "", "Options:", ...options].join(
      "\n",
    );
  }
  const names = SERVED_NAMES.filter((name) => isEnabled(policy, name));
  const width = Math.max(...names.map((name) => usageOf(name).length));
  return [
    "Usage: omni <command> [options] [--json]",
    "",
    "Every command acts on the chat that started this turn, and on no other.",
    "",
    ...names.map((name) => `  ${usageOf(name).padEnd(width)}  ${SERVED[name].summary}`),
    "",
    "All other commands are refused. `omni <command> --help` lists a command's options.",
  ].join("\n");
}

/** A Markdown list of commands, for instructions. */
export function commandList(names: readonly ServedName[]): string {
  return names.map((name) => `- \`${usageOf(name)}\`: ${SERVED[name].summary}.`).join("\n");
}

/** What a turn is told about `omni`. It names no chat, so it is the same for every turn of a trigger. */
export function omniInstructions(policy: OmniPolicy): string {
  const off = SERVED_NAMES.filter((name) => !isEnabled(policy, name)).map((name) => `\`${name}\``);
  if (!policy.extras.includes("speak")) off.push("`send --tts`");
  return `# This chat

You are answering one chat. The \`omni\` command acts on this chat and can reach no other.

Your final text is sent as the reply, unless you have sent a message with \`omni\` or run \`omni done\`: then nothing more is sent. A reaction or a typing indicator does not count as a reply.

${commandList(SERVED_NAMES.filter((name) => isEnabled(policy, name)))}

Add \`--json\` for JSON, and \`--help\` for a command's options. \`--instance\`, \`--chat\` and \`--to\` can be left out. The ids are in \`$OMNI_INSTANCE\`, \`$OMNI_CHAT\` and \`$OMNI_MESSAGE\`, and in \`omni where --json\`, whose values are plain strings: read \`.chat\`, not \`.chat.id\`. File paths are your own.

${off.length > 0 ? `Switched off here: ${off.join(", ")}. ` : ""}Every other command is refused, among them \`open\`, \`use\`, \`close\`, \`chats list\` and all administration. An id from another chat is "not found".`;
}

/** The table in docs/reference/omni-commands.md, as rows of cells. */
export function commandTable(): string[][] {
  const code = (text: string): string => `\`${text}\``;
  return [
    ["Command", "Class", "In a turn"],
    ...SERVED_NAMES.map((name) => {
      const { class: kind, extra, summary } = SERVED[name];
      const usage = code(usageOf(name).replace("omni ", ""));
      return [usage, extra ? `${kind}, opt-in` : kind, `${summary}.`];
    }),
    ...REFUSED.map((group) => [
      group.names.map(code).join(", "),
      group.class,
      `Refused: it ${group.reason}. ${group.instead}`,
    ]),
  ];
}
