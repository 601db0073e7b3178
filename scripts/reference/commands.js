import { code, page, sentence, table } from "./markdown.js";
import { importSource } from "./source.js";

const COMMON = ["--config", "--json", "--help"];

/** The command reference as Markdown, with no title. Its headings start at the second level. */
export async function commandReference() {
  const program = await (await importSource("app/cli/program.ts")).createProgram();
  const jobs = [...new Set(program.commands.map((command) => command.helpGroup()))];
  return page([
    "Every command takes `--config <file>` (default: `./bulkhead.yaml`), `--json` and `--help`.",
    ...jobs.flatMap((job) => [
      `## ${job.replace(/:$/, "")}`,
      ...program.commands
        .filter((command) => command.helpGroup() === job)
        .flatMap((command) => section(command, "bulkhead")),
    ]),
  ]);
}

function section(command, parent) {
  const help = command.createHelp();
  const name = `${parent} ${command.name()}`;
  const options = help.visibleOptions(command).filter(({ long }) => !COMMON.includes(long));
  const rows = [
    ...command.registeredArguments.map((argument) => [
      code(argument.name()),
      help.argumentDescription(argument),
    ]),
    ...options.map((option) => [
      code(option.flags),
      help.optionDescription(option) + (option.mandatory ? " (required)" : ""),
    ]),
  ];
  return [
    `### ${name}`,
    sentence(command.description()),
    `\`\`\`text\n${name} ${command.usage()}\n\`\`\``,
    table(
      ["Argument or option", "Meaning"],
      rows.filter(([, meaning]) => meaning !== ""),
    ),
    ...command.commands.flatMap((inner) => section(inner, name)),
  ];
}
