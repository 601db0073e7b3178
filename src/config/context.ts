import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { z } from "zod";
import type { ForgeAccess } from "../contracts/forge.ts";
import { soleName } from "../core/policy/lists.ts";
import { placeholdersIn } from "../core/policy/template.ts";
import type { Owner, SecretUse } from "../core/secrets/owner.ts";
import type { ProtectedPath } from "../core/types/mount.ts";
import type { NetworkRule, Origin } from "../core/types/request.ts";
import type { Secret, SecretId } from "../core/types/secret.ts";
import type { Shape } from "../core/types/shape.ts";
import { suggest } from "../lib/text.ts";
import { formatPath, type Path, type Problems } from "./problems.ts";
import type { SecretSourceInput } from "./schema/fields.ts";
import type { FileInput } from "./schema/file.ts";
import type { SecretInput } from "./schema/trigger.ts";
import type { SecretSource } from "./secret-sources.ts";

export interface DeclaredSecret extends SecretTerms {
  id: SecretId;
  path: Path;
  source: SecretSource;
}

export interface SecretTerms {
  owner: Owner;
  /** It serves only to let events in, so a turn can be run without it. */
  forIntake?: true;
  /** Says why a value cannot serve, without quoting it. */
  check?: (value: string) => string | undefined;
}

/** A key of a secret that stands in place of `env`, `file` and `command`. */
export interface SecretKind {
  key: string;
  schema: z.ZodType;
  /** Undefined for a secret without the key. */
  compile(context: ConfigContext, path: Path, input: SecretInput, owner: Owner): Secret | undefined;
  /** Fills in the least that a preset needs. Undefined for a secret without the key. */
  narrow?(problems: Problems, path: Path, input: SecretInput, access: ForgeAccess): SecretInput | undefined;
}

/** What the compiler of each part of the file works with. */
export class ConfigContext {
  readonly secrets: DeclaredSecret[] = [];
  /** Each secret's owner, and the origins that the host may send it to for a turn. */
  readonly secretUses = new Map<SecretId, SecretUse>();
  readonly namedPaths: ProtectedPath[] = [];
  /** As in `ReadOptions`. */
  settingsOnly = false;

  constructor(
    readonly input: FileInput,
    readonly problems: Problems,
    /** The config file's folder. */
    readonly folder: string,
    readonly env: NodeJS.ProcessEnv,
    readonly secretKinds: readonly SecretKind[] = [],
    /** Before defaults, which change between versions. */
    readonly written: { agents?: unknown; triggers?: unknown } = {},
  ) {}

  /** A path as the config gives it. */
  resolve(path: string): string {
    if (path.startsWith("~/")) return join(homedir(), path.slice(2));
    const withSlashes = path.replace(/^\.\\.*/, (windows) => windows.replaceAll("\\", "/"));
    return resolve(this.folder, withSlashes);
  }

  /** Marks paths that no turn may be able to change. */
  protect(what: string, ...paths: (string | undefined)[]): void {
    for (const path of paths)
      if (path !== undefined) this.namedPaths.push({ path: this.resolve(path), what });
  }

  declareSecret(path: Path, { env, file, command }: SecretSourceInput, terms: SecretTerms): SecretId {
    const id = this.declareValue(path, terms.owner);
    const [source, second] = [
      env !== undefined && ({ kind: "env", variable: env } as const),
      file !== undefined && ({ kind: "file", path: this.resolve(file) } as const),
      command !== undefined && ({ kind: "command", argv: command, folder: this.folder } as const),
    ].filter((one) => one !== false);
    if (second)
      this.problems.error(path, "A secret comes from one place. Keep one of `env`, `file` and `command`.");
    else if (source) this.secrets.push({ ...terms, id, path, source });
    else if (!this.problems.droppedUnder(path))
      this.problems.error(path, "Say where the secret comes from: `env`, `file` or `command`.");
    return id;
  }

  /** For a secret that is not read at load, such as a token that the host mints. */
  declareValue(path: Path, owner: Owner): SecretId {
    const id = formatPath(path);
    this.secretUses.set(id, { owner, sentTo: [] });
    return id;
  }

  sendsSecret(id: SecretId | undefined, { scheme, host, port }: Origin): void {
    const use = id === undefined ? undefined : this.secretUses.get(id);
    if (use) use.sentTo = [...use.sentTo, { scheme, host, port }];
  }
}

/** The names that one trigger's templates and rules may use. */
export class TriggerNames {
  constructor(
    private readonly problems: Problems,
    /** The trigger's path. */
    readonly at: Path,
    readonly scope: readonly string[],
    readonly secrets: readonly string[],
    /** Those of `scope` whose value is a list. */
    readonly lists: readonly string[] = [],
  ) {}

  checkTemplate(path: Path, template: string, alsoAllowed: (name: string) => boolean = () => false): void {
    if (!template.includes("{")) return;
    this.checkPlaceholders(
      path,
      placeholdersIn(template).filter((name) => !alsoAllowed(name)),
    );
    const rest = template.replace(/\{\{[^{}]*\}\}/g, "");
    if (!rest.includes("{")) return;
    const typo = this.scope.find((name) => new RegExp(`\\{ *${name} *\\}`).test(rest));
    if (typo !== undefined)
      this.problems.error(path, `A placeholder has two braces on each side. Write {{${typo}}}.`);
  }

  checkShape(path: Path, shape: Shape): void {
    if (shape.kind === "each") this.checkShape(path, shape.item);
    if (shape.kind === "object") for (const [, inner] of shape.keys) this.checkShape(path, inner);
    for (const value of shape.kind === "one_of" ? shape.values : [])
      if (!this.lists.includes(soleName(value) ?? ""))
        this.checkPlaceholders(path, placeholdersIn(String(value)));
  }

  checkPlaceholders(path: Path, names: readonly string[]): void {
    for (const name of names.filter((one) => this.lists.includes(one)))
      this.problems.error(
        path,
        `{{${name}}} is a list. Use it as a whole value under \`query\`, \`json\` or \`args\`.`,
      );
    for (const name of names.filter((one) => !this.scope.includes(one))) {
      const fix = this.scope.length > 0 ? suggest(name, this.scope) : "Declare it under `scope`.";
      this.problems.missing(
        [...this.at, "scope", name],
        path,
        `{{${name}}} is not in this trigger's scope. ${fix}`,
      );
    }
  }

  /** The `secret` and `as` of a rule or a server at `path`. */
  credential(path: Path, { secret, as }: { secret?: string; as?: string }): NetworkRule["secret"] {
    this.checkSecret([...path, "secret"], secret);
    if (secret !== undefined) return { name: secret, as: as?.toLowerCase() };
    const message = "`as` says how a secret is sent. Name one in `secret`.";
    if (as !== undefined) this.problems.missing([...path, "secret"], [...path, "as"], message);
    return undefined;
  }

  checkSecret(path: Path, name: string | undefined): void {
    if (name === undefined || this.secrets.includes(name)) return;
    // The name is not quoted: people paste the token itself here.
    const fix =
      this.secrets.length > 0 ? suggest(name, this.secrets) : "Declare it under this trigger's `secrets`.";
    this.problems.missing(
      [...this.at, "secrets", name],
      path,
      `This trigger has no secret of that name. ${fix}`,
    );
  }
}
