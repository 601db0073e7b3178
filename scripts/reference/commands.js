import { page, sentence } from "./markdown.js";
import { importSource } from "./source.js";
import { code, table } from "./table.js";

const COMMON = ["--config", "--json", "--help"];
const EXIT_CODES = [
  ["Exit code", "Meaning"],
  ["0", "Success"],
  ["1", "Failure"],
  ["2", "Bad usage or config"],
  ["3", "Refused"],
  [
    "125",
    "Bulkhead's own failure in `wrap` or `run TRIGGER -- COMMAND`, which otherwise exit as `COMMAND` does",
  ],
];

export async function render() {
  const program = await (await importSource("app/cli/program.ts")).createProgram();
  const jobs = [...new Set(program.commands.map((command) => command.helpGroup()))];
  return page([
    "# Commands",
    'Every command takes `--config <file>` (default: `./bulkhead.yaml`), `--help` and `--json`. With `--json`, a list is an array, and an error is `{"error": {"code", "message"}}`. Colour follows the terminal, `NO_COLOR` and `FORCE_COLOR=1`.',
    table(EXIT_CODES),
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
  ].filter(([, meaning]) => meaning !== "");
  return [
    `### ${name}`,
    sentence(command.description()),
    `\`\`\`text\n${name} ${command.usage()}\n\`\`\``,
    rows.length > 0 && table([["Argument or option", "Meaning"], ...rows]),
    ...command.commands.flatMap((inner) => section(inner, name)),
  ];
}
