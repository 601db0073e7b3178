import type { Command } from "commander";
import { EXIT } from "../../lib/errors.ts";
import { inertLine } from "../../lib/text.ts";
import { verifyRecord } from "../../store/verify.ts";
import { withStore } from "../data.ts";
import { limitOption, optionsOf } from "../options.ts";
import { output, printJson } from "../terminal.ts";
import { entryLines, localTime } from "../views.ts";

export function audit(command: Command): void {
  command
    .description("show the newest entries of the record")
    .addOption(limitOption(100))
    .action(async () => {
      const { config, json, limit } = optionsOf<{ limit: number }>(command);
      const entries = (await withStore(config, (store) => store.recentEntries({ limit }))).reverse();
      if (json) return printJson(entries);
      if (entries.length === 0) output.line("The record is empty.");
      for (const entry of entries) {
        for (const line of entryLines(
          output,
          entry,
          `${localTime(entry.at)} ${inertLine(entry.chain).padEnd(21)} `,
        ))
          output.line(line);
      }
    });

  const verify = command.command("verify");
  verify
    .description("check that no entry was changed, removed or moved")
    .option("--head <hash>", "a head that an earlier run printed, which the record must still hold")
    .action(async () => {
      const { config, json, head } = optionsOf<{ head?: string }>(verify);
      const result = await withStore(config, (store) => verifyRecord(store, head));
      if (!result.ok) process.exitCode = EXIT.failure;
      if (json) return printJson(result);
      for (const { chain, problem } of result.problems) output.line(inertLine(`${chain}: ${problem}`));
      if (!result.ok) return output.line(output.paint("red", "The record does not verify."));
      output.line(
        `${output.paint("green", "The record verifies:")} ${result.entries} entries in ${result.chains} chains.`,
      );
      if (result.head !== "") output.line(`Head: ${result.head}`);
    });
}
