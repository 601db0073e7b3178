import { type Command, InvalidArgumentError } from "commander";
import { operatorName, optionsOf } from "../../../common/cli/options.ts";
import { errors, output, printJson } from "../../../common/cli/terminal.ts";
import { localTime } from "../../../common/cli/words.ts";
import { parseDuration } from "../../../common/parse-units.ts";
import { UsageError } from "../../../lib/errors.ts";
import { inertLine } from "../../../lib/text.ts";
import { holderNamed, newCredential } from "../../../oversight/people/credentials.ts";
import { credentialOps, type Token } from "../../../oversight/people/sql.ts";
import { loadConfig } from "../../config.ts";
import { hereOrThere, remotable, withStore } from "../data.ts";

type CreateOptions = { as?: string; readOnly?: boolean; expires?: number };

const MAX_LIFE_MS = 3650 * 86_400_000;

export function tokens(command: Command): void {
  command.description("create, list and revoke API tokens");

  const create = command.command("create");
  create
    .description("print a new token; it is shown this once")
    .argument("<name>", "what it is for, such as prometheus")
    .option("--as <person>", "if the config has people: who it acts as")
    .option("--read-only", "it can look, whatever its person's role")
    .option("--expires <duration>", "such as 90d (default: never)", readLife)
    .action(async (name: string) => {
      const { config: file, json, as, readOnly, expires } = optionsOf<CreateOptions>(create);
      if (!/^\w[\w .@-]{0,63}$/.test(name))
        throw new UsageError("A token's name has up to 64 letters, digits, spaces and . @ - _.");
      const { config } = await loadConfig(file, { secrets: "none", settingsOnly: true });
      const holder = { ...holderNamed(config, as, operatorName()), readOnly };
      const { secret, hash } = newCredential("token");
      const made = await withStore(file, (store) =>
        store.run(credentialOps.createToken, { hash, holder, name, lifeMs: expires, by: operatorName() }),
      );
      if (json) return printJson({ ...made, token: secret });
      output.line(secret);
      errors.line(
        errors.paint(
          "dim",
          `It acts as ${made.person}, and is not shown again. To end it: bulkhead tokens revoke ${made.id}`,
        ),
      );
    });

  const list = remotable(command.command("list")).description("list tokens");
  list.action(async () => {
    const all = await hereOrThere(
      list,
      (store) => store.run(credentialOps.tokens),
      async (api) => (await api.call("tokens")).items,
    );
    if (optionsOf(list).json) return printJson(all);
    if (all.length === 0) return output.line("No tokens. Make one with `bulkhead tokens create NAME`.");
    output.table(
      ["ID", "NAME", "PERSON", "LAST USED", "STATE"],
      all.map((one) =>
        [one.id, one.name, one.person, one.used_at ? localTime(one.used_at) : "never", stateOf(one)].map(
          inertLine,
        ),
      ),
    );
  });

  const revoke = remotable(command.command("revoke")).description("end a token at once").argument("<id>");
  revoke.action(async (id: string) => {
    const token = await hereOrThere(
      revoke,
      (store) => store.run(credentialOps.revokeToken, { id, by: operatorName() }),
      (api) => api.call("revokeToken", { params: { id } }),
    );
    if (optionsOf(revoke).json) printJson(token);
    else output.line(inertLine(`Revoked ${token.id} (${token.name}).`));
  });
}

function readLife(text: string): number {
  const life = parseDuration(text);
  if (life.ok && life.value > 0 && life.value <= MAX_LIFE_MS) return life.value;
  throw new InvalidArgumentError(life.ok ? "Use more than 0s, and at most 3650d." : life.reason);
}

function stateOf({ revoked_at: revoked, expires_at: expires, read_only: readOnly }: Token): string {
  if (revoked !== null) return "revoked";
  if (expires !== null && Date.parse(expires) <= Date.now()) return "expired";
  return `${readOnly ? "read-only" : "active"}${expires === null ? "" : ` until ${localTime(expires)}`}`;
}
