import type { Command } from "commander";
import { operatorName, optionsOf } from "../../../common/cli/options.ts";
import { errors, output, printJson } from "../../../common/cli/terminal.ts";
import { BulkheadError } from "../../../lib/errors.ts";
import { consoleUrlOf } from "../../../oversight/people/config.ts";
import { createLoginLink, holderNamed, LINK_LIFE_MS } from "../../../oversight/people/credentials.ts";
import { credentialOps } from "../../../oversight/people/sql.ts";
import { loadConfig } from "../../config.ts";
import { withStore } from "../data.ts";

export function consoleLink(command: Command): void {
  command
    .description("print a one-time link that logs in to the console")
    .option("--as <person>", "if the config has people: who the link logs in")
    .action(async () => {
      const { config: file, json, as } = optionsOf<{ as?: string }>(command);
      const { config } = await loadConfig(file, { secrets: "none", settingsOnly: true });
      const holder = holderNamed(config, as, operatorName());
      const url = await withStore(file, async (store) => {
        const bound = await store.run(credentialOps.lastConsoleUrl);
        if (bound === undefined)
          throw new BulkheadError(
            "not_served",
            "No host has served this data folder yet. Start `bulkhead serve` first.",
          );
        return createLoginLink(store, consoleUrlOf(config, bound), holder, operatorName());
      });
      if (json)
        return printJson({ url, person: holder.person, expires_at: new Date(Date.now() + LINK_LIFE_MS) });
      output.line(url);
      errors.line(errors.paint("dim", `It logs in ${holder.person}, once, within 15 minutes.`));
    });

  const logout = command.command("logout").description("end every session, and void every unused link");
  logout.action(async () => {
    const { config, json } = optionsOf(logout);
    const ended = await withStore(config, (store) =>
      store.run(credentialOps.closeAllSessions, { by: operatorName() }),
    );
    if (json) printJson({ ended });
    else output.line(`Sessions and links ended: ${ended}. Tokens still work.`);
  });
}
