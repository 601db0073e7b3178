import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { installPath } from "../../../../src/lib/install.ts";
import { findingOps } from "../../../../src/oversight/findings/sql.ts";
import { predicted } from "../../../authoring/explain/predicted.ts";
import { project, type ProjectOptions, SHELL_AGENT, until } from "../../../support/project.ts";

// The numbers of setxattr and getxattr.
const [SET, GET] = process.arch === "x64" ? [188, 191] : [5, 8];
export const setAttribute = (file: string, value = "hi") =>
  `perl -e 'my @a=("${file}","user.${value}","${value}"); syscall(${SET},@a,length $a[2],0)==0 or die $!'`;
export const getAttribute = `perl -e 'my @a=("doc","user.hi","  "); syscall(${GET},@a,2)==2 or die $!'`;

// The numbers of inotify_init1 and inotify_add_watch.
const [INIT, WATCH] = process.arch === "x64" ? [294, 254] : [26, 27];
/** Leaves a process that prints the first name to be made in the folder. */
export const watchFolder = (folder: string) =>
  `perl -e '$f=syscall(${INIT},0); syscall(${WATCH},$f,$p="${folder}",0x100)>0 or die $!; fork and exit;
    open(F,"<&=$f"); sysread(F,$_,999); print unpack("x16 Z*"),"\\n"'`;

/** The agents a, b and c, each with a trigger of its name that may run anything in the share `notes`. */
export function team(
  { mode = "warn", allow = {}, trigger = {}, config = {} } = {},
  options: ProjectOptions = {},
) {
  const names = ["a", "b", "c"];
  const each = (make: (name: string) => object) =>
    Object.fromEntries(names.map((name) => [name, make(name)]));
  const made = project(
    {
      side_channels: mode,
      shares: { notes: { path: "./notes" } },
      agents: each((name) => ({ ...SHELL_AGENT, owner: `owner-${name}` })),
      triggers: each((agent) => ({
        agent,
        allow: { commands: ["**"], shares: { notes: "write" }, ...allow },
        ...trigger,
      })),
      ...config,
    },
    options,
  );
  const notes = join(made.dir, "notes");
  mkdirSync(notes, { recursive: true });

  const findings = async () => {
    const { config, store } = await made.host();
    return predicted(config, await store.run(findingOps.findings, { limit: 1000 }));
  };
  const sh = (name: string, script: string) => made.sh(name, `cd /shares/notes 2>/dev/null; ${script}`);
  return {
    made,
    notes,
    findings,
    sh,
    /** As `sh`, for a step that must work. */
    async ok(name: string, script: string) {
      const ran = await sh(name, `set -e; ${script}`);
      if (ran.code !== 0) throw new Error(`${script}: ${ran.stderr} ${ran.turn.reason}`);
      return ran;
    },
    /** Each place of each open finding, as `KIND PARTIES PLACE`. */
    async found() {
      return (await findings())
        .flatMap(({ kind, parties, places }) =>
          places.map(({ name }) => `${kind} ${parties.join(">")} ${name}`),
        )
        .map((line) => line.replace("/shares/notes/", ""))
        .sort();
    },
    /** Runs `first`, stays until it is released, then runs `then`. */
    async hold(name: string, first: string, then = ":") {
      const [ready, go] = [`.ready-${name}`, `.go-${name}`];
      const wait = `: > /shares/notes/${ready}; until [ -e /shares/notes/${go} ]; do sleep 0.02; done`;
      const ended = sh(name, `${first}\n${wait}; ${then}`);
      await until(() => existsSync(join(notes, ready)), `${name} to be ready`);
      return { ended, release: () => (made.write(`notes/${go}`, ""), ended) };
    },
    /** Builds test/plugins/tools/shares/NAME.c into the share, as the owner's file. */
    compile(name: string) {
      execFileSync("cc", [
        "-pthread",
        "-o",
        join(notes, name),
        installPath("test/plugins/tools/shares", `${name}.c`),
      ]);
    },
  };
}
