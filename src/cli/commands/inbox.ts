import type { Command } from "commander";
import { clip } from "../../lib/text.ts";
import type { InboxItem } from "../../store/ops/inbox.ts";
import { withStore } from "../data.ts";
import { printGrant, visible } from "../grant-view.ts";
import { limitOption, optionsOf } from "../options.ts";
import { output, printJson } from "../terminal.ts";
import { localTime } from "../views.ts";

export function inbox(command: Command): void {
  command
    .description("list what needs a person, or show one request in full")
    .argument("[id]")
    .addOption(limitOption())
    .action(async (id: string | undefined) => {
      const { config, json, limit } = optionsOf<{ limit: number }>(command);
      await withStore(config, async (store) => {
        if (id === undefined) return (json ? printJson : printList)(await store.inbox({ limit }));
        const grant = await store.grant(id);
        if (json) printJson(grant);
        else printGrant(output, grant);
      });
    });
}

function printList(items: InboxItem[]): void {
  if (items.length === 0) return output.line("Nothing needs a person.");
  for (const { id, kind, turn, agent, summary, created_at: created, expires_at: expires, digest } of items) {
    const facts = [kind, agent, turn, localTime(created), expires && `until ${localTime(expires)}`];
    output.line(`${output.paint("bold", id)}  ${output.paint("dim", facts.filter(Boolean).join("  "))}`);
    output.line(`  ${clip(visible(summary), 300)}`);
    if (digest !== undefined) output.line(output.paint("dim", `  digest ${digest}`));
  }
  if (items.some(({ kind }) => kind === "grant"))
    output.line(
      "\n`bulkhead approve ID` shows a request in full, and asks. `bulkhead reject ID` refuses it.",
    );
}
