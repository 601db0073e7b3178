import type { Command } from "commander";
import { operatorName, optionsOf } from "../../../common/cli/options.ts";
import { errors, output, printJson } from "../../../common/cli/terminal.ts";
import { localTime } from "../../../common/cli/words.ts";
import type { Grant } from "../../../core/types/grant.ts";
import { grantOps } from "../../../engine/grants/sql.ts";
import { BulkheadError, EXIT, UsageError } from "../../../lib/errors.ts";
import { fail, type Result } from "../../../lib/result.ts";
import { hereOrThere, remotable } from "../data.ts";
import { printGrant } from "../grant-view.ts";
import { canAsk, saysYes } from "../question.ts";
import { readGrant } from "./inbox.ts";

export function approve(command: Command): void {
  remotable(command)
    .description("grant one request from the inbox, once")
    .argument("<id>")
    .option("--digest <digest>", "the digest that `inbox` showed, in place of the question")
    .action(async (id: string) => {
      const { json, digest: given } = optionsOf<{ digest?: string }>(command);
      const shown = await readGrant(command, id);
      if (shown.state === "open" && given === undefined) await confirm(shown);
      else if (shown.state === "open" && !json) printGrant(output, shown);
      const digest = given ?? shown.digest;
      const grant = await hereOrThere(
        command,
        (store, wake) =>
          store.run(grantOps.approve, { id, by: operatorName(), digest }).finally(wake).then(answered),
        (api) => api.call("approve", { params: { id }, body: { digest } }).catch(asRefusal),
      );
      if (json) return printJson(grant);
      const next =
        grant.type === "turn"
          ? ` ${grant.turn} is first in the queue. Unless it is paused, a host must start it by ${localTime(grant.expires_at)}.`
          : "";
      output.line(`Approved ${id}, for one use.${next}`);
    });
}

export function reject(command: Command): void {
  remotable(command)
    .description("refuse one request from the inbox")
    .argument("<id>")
    .option("--reason <text>", "for the record, and for the agent that waits")
    .action(async (id: string) => {
      const { json, reason } = optionsOf<{ reason?: string }>(command);
      const grant = await hereOrThere(
        command,
        (store, wake) =>
          store.run(grantOps.reject, { id, by: operatorName(), reason }).finally(wake).then(answered),
        (api) => api.call("reject", { params: { id }, body: { reason } }).catch(asRefusal),
      );
      if (json) printJson(grant);
      else output.line(`Rejected ${id}.`);
    });
}

function answered(answer: Result<Grant>): Grant {
  if (answer.ok) return answer.value;
  throw new BulkheadError("grant_refused", answer.reason, EXIT.refused);
}

/** So that the exit code is the same through --url. */
function asRefusal(error: unknown): Grant {
  if (error instanceof BulkheadError && error.code === "grant_refused") return answered(fail(error.message));
  throw error;
}

async function confirm(grant: Grant): Promise<void> {
  if (!canAsk()) {
    throw new UsageError(
      `There is no terminal to ask on. Read \`bulkhead inbox ${grant.id}\`, and pass its digest with --digest.`,
    );
  }
  printGrant(errors, grant);
  if (!(await saysYes("Grant exactly this, once?")))
    throw new BulkheadError(
      "not_approved",
      `Nothing was approved. ${grant.id} stays in the inbox.`,
      EXIT.refused,
    );
}
