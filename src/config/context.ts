import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { placeholdersIn } from "../core/policy/template.ts";
import type { Owner } from "../core/secrets/owner.ts";
import type { SecretId } from "../core/types/secret.ts";
import { suggest } from "../lib/text.ts";
import { formatPath, type Path, type Problems } from "./problems.ts";
import type { SecretSourceInput } from "./schema/fields.ts";
import type { FileInput } from "./schema/file.ts";
import type { SecretSource } from "./secret-sources.ts";

export interface DeclaredSecret {
  id: SecretId;
  path: Path;
  owner: Owner;
  source: SecretSource;
  /** Says why a value cannot serve, without quoting it. */
  check?(value: string): string | undefined;
}

/** A path as a config gives it, from that file's folder. */
export function resolvePath(folder: string, path: string): string {
  return path.startsWith("~/")
    ? join(homedir(), path.slice(2))
    : resolve(
        folder,
        path.replace(/^\.\\.*/, (windows) => windows.replaceAll("\\", "/")),
      );
}

function ownerAt([section, name]: Path): Owner {
  if (section === "triggers" || section === "agents" || section === "mcp_servers")
    return `${section}.${name}`;
  return section === "upstream" ? section : "host";
}

/** What the compiler of each part of the file works with. */
export class ConfigContext {
  readonly secrets: DeclaredSecret[] = [];

  constructor(
    readonly input: FileInput,
    readonly problems: Problems,
    /** The config file's folder. */
    readonly folder: string,
    readonly env: NodeJS.ProcessEnv,
  ) {}

  resolve(path: string): string {
    return resolvePath(this.folder, path);
  }

  declareSecret(
    path: Path,
    { env, file, command }: SecretSourceInput,
    check?: DeclaredSecret["check"],
  ): SecretId {
    const id = formatPath(path);
    const [source, second] = [
      env !== undefined && ({ kind: "env", variable: env } as const),
      file !== undefined && ({ kind: "file", path: this.resolve(file) } as const),
      command !== undefined && ({ kind: "command", argv: command, folder: this.folder } as const),
    ].filter((one) => one !== false);
    if (second)
      this.problems.error(path, "A secret comes from one place. Keep one of `env`, `file` and `command`.");
    else if (source) this.secrets.push({ id, path, owner: ownerAt(path), source, check });
    else if (!this.problems.droppedUnder(path))
      this.problems.error(path, "Say where the secret comes from: `env`, `file` or `command`.");
    return id;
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
  ) {}

  checkTemplate(path: Path, template: string, alsoAllowed: (name: string) => boolean = () => false): void {
    this.checkPlaceholders(
      path,
      placeholdersIn(template).filter((name) => !alsoAllowed(name)),
    );
    const typo = this.scope.find((name) =>
      new RegExp(`\\{ *${name} *\\}`).test(template.replace(/\{\{[^{}]*\}\}/g, "")),
    );
    if (typo !== undefined)
      this.problems.error(path, `A placeholder has two braces on each side. Write {{${typo}}}.`);
  }

  checkPlaceholders(path: Path, names: readonly string[]): void {
    for (const name of names.filter((one) => !this.scope.includes(one))) {
      const fix = this.scope.length > 0 ? suggest(name, this.scope) : "Declare it under `scope`.";
      this.problems.missing(
        [...this.at, "scope", name],
        path,
        `{{${name}}} is not in this trigger's scope. ${fix}`,
      );
    }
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
