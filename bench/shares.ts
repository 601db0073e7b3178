import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BASE_ENV, mountPointFor } from "../src/core/sandbox/layout.ts";
import { newFolder, startHost, WEBHOOK } from "./host.ts";
import { type Comparison, interleave } from "./measure.ts";

const FOLDERS = 100;
const FILES_EACH = 100;
const CONTENT = "a line of the owner's, 32 bytes\n".repeat(128);
/** Prints when the script began and ended, and fails if the script does. */
const withTimes = (script: string): string =>
  `began=$EPOCHREALTIME; ${script} >/dev/null && echo $began $EPOCHREALTIME`;
const AGENT = { runtime: "command", command: ["bash", "-c", withTimes('eval "$(</dev/stdin)"')] };
const SCRIBBLE = "for folder in /shares/*/*/; do echo hi > $folder/note; done";
const GREP = `\`grep -r\` of ${(FOLDERS * FILES_EACH).toLocaleString("en-US")} files`;

/** It succeeds only if it finds the needle, and can read every file. */
const grepIn = (folder: string): string => `grep -r needle '${folder}'`;

function fill(root: string): void {
  for (let folder = 0; folder < FOLDERS; folder++) {
    mkdirSync(join(root, `${folder}`), { recursive: true });
    for (let file = 0; file < FILES_EACH; file++)
      writeFileSync(join(root, `${folder}/${file}`), folder + file === 0 ? `${CONTENT}needle\n` : CONTENT);
  }
}

function readTimes(output: string): { began: number; work: number } {
  const [began = NaN, ended = NaN] = output.split(" ").map((seconds) => Number(seconds) * 1000);
  return { began, work: ended - began };
}

/** The unwatched peer is an `own` share: the same sandbox and kind of mount, with no file call stopped. */
export async function shares(): Promise<Comparison[]> {
  const trigger = (agent: string, prompt: string, shares: object) => ({
    agent,
    webhook: WEBHOOK,
    prompt,
    allow: { commands: ["grep **"], shares },
  });
  const mounted = realpathSync(newFolder());
  fill(mounted);
  chmodSync(mounted, 0o755);
  const host = await startHost(
    {
      shares: Object.fromEntries(
        ["own", "quiet", "busy", "empty"].map((name) => [name, { path: `./${name}` }]),
      ),
      agents: {
        reader: AGENT,
        writer: AGENT,
        denier: { ...AGENT, side_channels: "deny" },
        mounter: { ...AGENT, mounts: [mounted] },
      },
      triggers: {
        scribble: trigger("writer", SCRIBBLE, { busy: "write" }),
        unwatched: trigger("reader", grepIn("/shares"), { own: "own" }),
        quiet: trigger("reader", grepIn("/shares"), { quiet: "read" }),
        busy: trigger("reader", grepIn("/shares"), { busy: "read" }),
        denied: trigger("denier", grepIn("/shares"), { busy: "read" }),
        shareless: trigger("mounter", grepIn(mountPointFor(mounted)), {}),
        empty: trigger("reader", ":", { empty: "read" }),
        large: trigger("reader", ":", { busy: "read" }),
      },
    },
    (folder) => {
      mkdirSync(join(folder, "empty"));
      for (const name of ["own/reader", "quiet", "busy"]) fill(join(folder, name));
    },
  );
  const run = async (name: string) => {
    const { id, sentAt } = await host.turn(name);
    const { began, work } = readTimes(await host.replyOf(id));
    return { start: began - sentAt, work };
  };
  const sample = (name: string, part: "start" | "work") => async () => (await run(name))[part];
  const watched = async (name: string, where: string): Promise<Comparison> => ({
    work: `${GREP} ${where}`,
    peer: "the same, unwatched",
    target: 3,
    ...(await interleave(19, sample(name, "work"), sample("unwatched", "work"))),
  });
  const outside = () => {
    const options = { env: BASE_ENV, encoding: "utf8" } as const;
    return Promise.resolve(
      readTimes(execFileSync("bash", ["--norc", "-c", withTimes(grepIn(mounted))], options)).work,
    );
  };

  try {
    await run("scribble");
    return [
      await watched("quiet", "in a share with no other writer"),
      await watched("busy", "after another party wrote there"),
      await watched("denied", "after that, under `deny`"),
      {
        work: `${GREP} in a turn with no share`,
        peer: "the same, outside any sandbox",
        target: 1.2,
        ...(await interleave(19, sample("shareless", "work"), outside)),
      },
      {
        work: "Turn start with that share",
        peer: "the same, with an empty share",
        target: 1.2,
        ...(await interleave(39, sample("large", "start"), sample("empty", "start"))),
      },
    ];
  } finally {
    await host.close();
    rmSync(mounted, { recursive: true });
  }
}
