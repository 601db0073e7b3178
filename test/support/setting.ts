// TEST_IN runs tests unchanged in another setting: `image` puts each project's agents in a Debian image,
// and `wrap` runs each foreground turn as `bulkhead wrap --trigger` would, on an empty folder.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { folderPart } from "../../src/app/wrap/part.ts";
import { wrapTrigger } from "../../src/app/wrap/program.ts";
import { openWorkspace } from "../../src/app/wrap/workspace.ts";
import type { Runtime } from "../../src/contracts/runtime.ts";
import type { RunningTurn } from "../../src/core/run/part.ts";
import type { Trigger } from "../../src/core/types/trigger.ts";
import { installPath } from "../../src/lib/install.ts";
import { command } from "../../src/plugins/runtimes/command/runtime.ts";
import { debianImage } from "./images.ts";

type Config = { agents?: Record<string, { runtime?: string }> };

/** Each project's config passes through this. */
export function inSetting(config: Config): object {
  return process.env.TEST_IN === "image" ? inImage(config) : config;
}

let pulled: { image: string; images: { folder: string } } | undefined;

/** Unpacks the image, once for all projects. */
function pull() {
  if (pulled) return;
  const [image, images] = [`oci:${debianImage()}`, { folder: installPath(".cache", "images", "shelf") }];
  const cwd = mkdtempSync(join(tmpdir(), "bulkhead-test-"));
  const agents = { any: { runtime: "command", command: ["true"], image } };
  writeFileSync(join(cwd, "bulkhead.yaml"), JSON.stringify({ version: 1, images, agents }));
  execFileSync(process.execPath, [installPath("dist", "bulkhead.js"), "images", "pull"], {
    cwd,
    stdio: "pipe",
  });
  rmSync(cwd, { recursive: true });
  pulled = { image, images };
}

export function inImage(config: Config): object {
  pull();
  const { image, images } = pulled!;
  const agents = Object.entries(config.agents ?? {}).map(([name, agent]) => [
    name,
    agent.runtime === "exo" ? agent : { image, ...agent },
  ]);
  return { images, ...config, agents: Object.fromEntries(agents) };
}

/** Each foreground turn passes through this. With a command, the trigger is the configured one. */
export function turnInSetting(trigger: Trigger, argv: string[] | undefined, env: Record<string, string>) {
  if (!underWrap() || trigger.checkout || trigger.agent.driver.external) return undefined;
  const folder = mkdtempSync(join(tmpdir(), "bulkhead-test-"));
  const workspace = openWorkspace(folder, [], env);
  return {
    trigger: argv ? withReply(wrapTrigger(trigger, { argv, folder, variables: {} }, env)) : trigger,
    part: (running: RunningTurn) => ({
      ...folderPart(running, workspace, []),
      close: async () => void execFileSync("sh", ["-c", 'chmod -R u+rwx "$0"; rm -r "$0"', folder]),
    }),
  };
}

/** Wrap keeps no output, and the tests read what a command printed from its turn's reply. */
function withReply(trigger: Trigger): Trigger {
  const launch: Runtime["launch"] = (input) => {
    const { read, finish } = command.launch(input);
    return { ...(trigger.agent.driver as Runtime).launch(input), read, finish };
  };
  return { ...trigger, agent: { ...trigger.agent, driver: { ...command, launch } } };
}

/** There, the warden itself follows each path that is opened for writing or started. */
export const underWrap = () => process.env.TEST_IN === "wrap";
