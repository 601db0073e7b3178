import { valuesAt } from "./constants.js";
import { table } from "./table.js";

export async function render() {
  const [commandTable] = await valuesAt(["src/plugins/chats/omni commandTable"], "omni-commands");
  return `# The \`omni\` commands in a turn

In Omni's own CLI, a _pinned_ command takes its chat from state that all chats share, and a _checked_ command takes anyone's id. [In a turn](omni.md#the-omni-command), both reach this chat only. An _opt-in_ command costs money, so \`allow.omni\` must list it. Any command that is not in the table is refused. \`omni COMMAND --help\` lists the flags.

${table(commandTable())}`;
}
