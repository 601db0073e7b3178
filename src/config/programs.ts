import { execFileSync } from "node:child_process";
import { basename, dirname, isAbsolute, join } from "node:path";
import type { GitInstall } from "../core/policy/commands/git-helpers.ts";
import { HOST_PREFIX, isSystemPath, LINKED_BIN, WRITABLE_FOLDERS } from "../core/sandbox/layout.ts";
import type { Program } from "../core/types/exec.ts";
import type { Agent, Installs } from "../core/types/trigger.ts";
import { frozen } from "../lib/frozen.ts";
import { findPaths, isWithin, searchFolders } from "../lib/paths.ts";
import { fail, ok, type Result } from "../lib/result.ts";
import { quote } from "../lib/text.ts";
import type { ConfigContext } from "./context.ts";
import { type Disk, hostDisk } from "./disk.ts";
import { keepPath } from "./toolchains/aliases.ts";
import { behindShim } from "./toolchains/managers.ts";
import { whyUnseen } from "./toolchains/settle.ts";

export type AgentProgram = Pick<Agent, "program" | "path" | "argv" | "helpers">;

export interface FoundProgram {
  program: Program;
  /** The path by which a turn starts it. */
  path: string;
}

const DISKS = new WeakMap<object, Disk>();
/** By disk, then by a finder's state, then by question. A disk lasts for one load. */
const ANSWERS = new WeakMap<Disk, Map<string, Map<unknown, unknown>>>();

/** Finds programs on the host, and gathers the mounts and links that make them visible in a turn. */
export class ProgramFinder {
  readonly installs: Installs;
  readonly #disk: Disk;

  constructor(
    private readonly context: Pick<ConfigContext, "env" | "resolve">,
    base: Installs = { mounts: [], links: {} },
    /** The `bin` folders of an agent's mounts, on the host. */
    private readonly binFolders: readonly string[] = [],
  ) {
    this.installs = { ...base, mounts: [...base.mounts], links: { ...base.links } };
    const host = DISKS.get(context) ?? hostDisk();
    DISKS.set(context, host);
    this.#disk = base.root?.disk ?? host;
  }

  /** For what runs on the host's system folders, whatever root the agent has. */
  onHost(): ProgramFinder {
    return this.installs.root ? new ProgramFinder(this.context) : this;
  }

  /** Why a program that was found cannot start in a turn. */
  fault(file: string): string | undefined {
    return this.#disk.fault?.(file);
  }

  #search(name: string, folders: readonly string[]): string | undefined {
    const folder = folders.find((one) => this.#disk.isExecutable(`${one}/${name}`));
    return folder && join(folder, name);
  }

  #inside(path: string): string | undefined {
    return this.#disk.inside(path, this.installs.mounts);
  }

  #keep(path: string): ReturnType<typeof keepPath> {
    return this.installs.root || !this.installs.folders ? "unmounted" : keepPath(this.installs, path);
  }

  /** System folders come before the host's PATH, whose shims rarely work outside a home folder. */
  locate(word: string, prefer: "system" | "path" = "system"): Result<string> {
    if (word.includes("/")) {
      const path = word.startsWith("/")
        ? this.#disk.at(this.context.resolve(word))
        : this.context.resolve(word);
      if (this.#disk.isExecutable(path)) return ok(path);
      if (this.#disk.exists(path)) return fail(`${path} is not an executable file. Run \`chmod +x\` on it.`);
      const written = WRITABLE_FOLDERS.some((folder) => isWithin(word, folder)) || word.startsWith("./");
      return fail(
        `${path} does not exist.${written ? ' A program inside the turn\'s own folders needs the rule "**".' : " Correct the path."}`,
      );
    }
    const mounted = (): string | undefined =>
      this.binFolders
        .flatMap((folder) => this.#search(word, [folder]) ?? [])
        .flatMap((one) => behindShim(one, this.installs.folders ?? []) ?? [])[0];
    const system = (): string | undefined => mounted() ?? this.#search(word, this.#disk.system);
    const path = prefer === "system" && this.installs.root ? [] : searchFolders(this.context.env.PATH);
    const found =
      prefer === "system" ? (system() ?? this.#search(word, path)) : (this.#search(word, path) ?? system());
    return found ? ok(found) : fail(this.#disk.lacks(quote(word)));
  }

  find(word: string): Result<FoundProgram> {
    return this.once(`find ${word}`, () => {
      const located = this.locate(word);
      return located.ok ? this.describe(located.value) : located;
    });
  }

  /**
   * Triggers with one preset ask the same questions, so they share the answers, frozen. `work` must depend
   * on nothing but the question and this finder. An answer that added a mount or a link is not kept.
   */
  once<T>(question: string | object, work: () => T): T {
    const state = this.#state();
    const byState = ANSWERS.get(this.#disk) ?? new Map<string, Map<unknown, unknown>>();
    const answers = byState.get(state) ?? new Map<unknown, unknown>();
    if (answers.has(question)) return answers.get(question) as T;
    ANSWERS.set(this.#disk, byState.set(state, answers));
    const answer = work();
    if (this.#state() === state) answers.set(question, frozen(answer));
    return answer;
  }

  /** All that an answer depends on, beside the disk. */
  #state(): string {
    const { mounts, links, aliases, folders } = this.installs;
    return JSON.stringify([mounts, links, aliases, folders, this.binFolders]);
  }

  /** Makes a program on the host visible in the turn, under the name that it was found by. */
  describe(located: string, depth = 0): Result<FoundProgram> {
    const [name, real] = [basename(located), this.#disk.realPath(located)];
    const fault = this.fault(real);
    if (fault !== undefined) return fail(fault);
    const shebang = this.#disk.shebang(real);
    // A script in node_modules needs the packages around it.
    const packages = shebang && /^.*?\/node_modules(?=\/)/.exec(real)?.[0];
    const file = this.expose(real, packages ?? real);

    const spellings = [dirname(located), ...this.binFolders, ...this.#disk.system]
      .map((folder) => join(folder, name))
      .filter((path) => this.#disk.realPath(path) === real)
      .flatMap((path) => [this.#inside(path) ?? [], this.#keep(path) === "kept" ? path : []].flat());
    const onPath = this.#search(name, [...this.binFolders, ...this.#disk.system]);
    // Where it can, a program starts by its own path: a Python finds its virtual environment by that.
    const needsLink =
      onPath === undefined ||
      this.#disk.realPath(onPath) !== real ||
      (this.#disk.at(file) !== real && this.#keep(onPath) !== "kept");
    if (needsLink) this.installs.links[name] ??= file;
    const linked = this.installs.links[name] === file ? [join(LINKED_BIN, name)] : [];

    if (!shebang) return ok({ program: { file, names: [name] }, path: file });
    const [launcher = "", ...words] = shebang;
    const script: Program["script"] = {
      paths: [...new Set([file, ...linked, ...spellings])],
      launcher: basename(launcher),
    };
    if (launcher.endsWith("\r") || words.at(-1)?.endsWith("\r")) {
      return fail(`${real} has Windows line endings, so its #! line cannot work. Save it with LF.`);
    }
    if (basename(launcher) === "env" && depth < 2) {
      const [interpreter = "", ...options] = words[0] === "-S" ? words.slice(1) : words;
      const path = this.locate(interpreter);
      const found = path.ok ? this.describe(path.value, depth + 1) : path;
      if (!found.ok) return fail(`${real} is a script. ${found.reason}`);
      script.interpreter = { file: found.value.program.file, name: basename(interpreter), options };
    } else if (this.installs.root) {
      if (this.#inside(this.#disk.at(launcher)) !== launcher)
        return fail(
          `${real} is run by ${launcher}, which a turn cannot see. Add its install folder to the agent's \`mounts\`.`,
        );
    } else {
      const outcome = isAbsolute(launcher) ? keepPath(this.installs, launcher) : "unmounted";
      if (outcome !== "kept") return fail(`${real} is a script, and needs ${whyUnseen(launcher, outcome)}`);
    }
    return ok({ program: { file, names: [name], script }, path: file });
  }

  /** Mounts `source` unless `path`, which lies in it, is visible already. Returns the path inside the turn. */
  expose(path: string, source: string = path): string {
    const visible = this.#inside(path);
    if (visible !== undefined) return visible;
    this.installs.mounts.push({ source, target: HOST_PREFIX + source });
    return HOST_PREFIX + path;
  }

  /** The programs that fit these patterns under the install folder of `file`, which is a path in the turn. */
  installedWith(file: string, patterns: readonly string[]): Program[] {
    const mount = this.installs.mounts.find(({ target }) => isWithin(file, target));
    const prefix = dirname(
      dirname(mount ? mount.source + file.slice(mount.target.length) : this.#disk.at(file)),
    );
    const found = patterns
      .flatMap((pattern) => findPaths(prefix, pattern, (folder) => this.#disk.realPath(folder)))
      .filter((path) => this.#disk.isExecutable(path))
      .map((path) => this.#disk.realPath(path));
    return [...new Set(found)].flatMap((real): Program[] => {
      const [inside, launcher] = [this.#inside(real), this.#disk.shebang(real)?.[0]];
      if (inside === undefined) return [];
      const script = launcher === undefined ? undefined : { paths: [inside], launcher: basename(launcher) };
      return [{ file: inside, names: null, script }];
    });
  }

  /** Puts on the turn's PATH what the host's has in the system folders, such as /usr/local/go/bin. */
  linkSystemPrograms(): void {
    if (this.installs.root) return;
    const usual = [...this.binFolders, ...this.#disk.system];
    const others = searchFolders(this.context.env.PATH).filter(
      (one) => isSystemPath(one) && !usual.includes(one),
    );
    for (const path of others.flatMap((folder) => findPaths(folder, "*")))
      if (this.#disk.isExecutable(path) && !this.#search(basename(path), usual))
        this.installs.links[basename(path)] ??= path;
  }

  mountFolder(folder: string): void {
    this.installs.folders = [...(this.installs.folders ?? []), folder];
    this.installs.mounts.push({ source: folder, target: this.#disk.mountPointFor(folder) });
  }

  /** The `bin` folders, by the paths that they have in a turn. */
  visibleBins(): string[] {
    return this.binFolders.flatMap((folder) => this.#inside(folder) ?? []);
  }

  /** The shells always start: whatever they start is checked in turn. */
  shells(): Program[] {
    return ["/bin/sh", "/bin/bash"].flatMap((path) => {
      const located = this.#disk.at(path);
      const file = this.#disk.isExecutable(located) && this.#inside(this.#disk.realPath(located));
      if (!file) return [];
      const names = [basename(path), ...(/sh$/.test(file) ? ["sh", basename(file)] : [])];
      return { file, names: [...new Set(names)].flatMap((name) => [name, `-${name}`]) };
    });
  }

  git(): GitInstall | undefined {
    return this.once("git", () => this.#git());
  }

  #git(): GitInstall | undefined {
    const git = this.locate("git");
    if (!git.ok) return undefined;
    const prefix = dirname(dirname(this.#disk.realPath(git.value)));
    const usual = ["lib/git-core", "libexec/git-core"]
      .map((folder) => join(prefix, folder))
      .find((path) => this.#disk.exists(path));
    // No program of a root is ever run on the host.
    if (usual === undefined && this.installs.root) return undefined;
    const execPath = usual ?? execFileSync(git.value, ["--exec-path"], { env: {}, encoding: "utf8" }).trim();
    const inside = (paths: string[]): string[] => [
      ...new Set(
        paths
          .filter((path) => this.#disk.exists(path))
          .flatMap((path) => this.#inside(this.#disk.realPath(path)) ?? []),
      ),
    ];
    return {
      binaries: inside([git.value, join(execPath, "git")]),
      remoteHttp: inside(["git-remote-http", "git-remote-https"].map((name) => join(execPath, name))),
    };
  }
}
