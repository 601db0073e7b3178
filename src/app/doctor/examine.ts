import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { release } from "node:os";
import type { Loaded } from "../../config/load.ts";
import { DEFAULT_SANDBOX_UID } from "../../config/schema/file.ts";
import { hostClient } from "../../core/egress/client.ts";
import { Launcher } from "../../core/sandbox/launcher.ts";
import { probeSandbox } from "../../core/sandbox/probe.ts";
import { attempt, type Check } from "../../plugins/doctor.ts";
import { openStore } from "../../store/store.ts";
import { loadConfig } from "../config.ts";
import { featuresWith } from "../features.ts";
import { createDialer, createLauncher } from "../host.ts";

/** The machine is checked with or without a config. */
export async function examine(configFile: string, isRequired: boolean): Promise<Check[]> {
  let loaded: Loaded | undefined;
  const config: Check =
    isRequired || existsSync(configFile)
      ? await attempt(
          "config",
          async () =>
            `${(loaded = await loadConfig(configFile)).config.file} loads, with its secrets and programs`,
        )
      : {
          name: "config",
          status: "warn",
          detail: `${configFile} does not exist. Write one with \`bulkhead init\`.`,
        };
  const checks = [...(await checkMachine(loaded)), config];
  if (!loaded) return checks;
  checks.push(await checkData(loaded));
  const http = hostClient(createDialer(loaded));
  for (const { doctor } of featuresWith()) checks.push(...((await doctor?.(loaded, http)) ?? []));
  return checks;
}

async function checkMachine(loaded: Loaded | undefined): Promise<Check[]> {
  let launcher: Launcher | undefined;
  const bubblewrap = await attempt("bubblewrap", () => {
    launcher = loaded
      ? createLauncher(loaded.config)
      : new Launcher({ uid: DEFAULT_SANDBOX_UID, cgroups: true, hidden: [] });
    return `${execFileSync(launcher.bubblewrap, ["--version"], { encoding: "utf8" }).trim()}, on Linux ${release()}`;
  });
  return launcher ? [bubblewrap, await checkSandbox(launcher), checkLimits(launcher)] : [bubblewrap];
}

function checkSandbox(launcher: Launcher): Promise<Check> {
  return attempt("sandbox", async () => {
    await probeSandbox(launcher);
    return `namespaces, seccomp, noexec and the exec check hold; turns run as uid ${launcher.uid ?? process.getuid?.()}`;
  });
}

function checkLimits({ cgroups }: Launcher): Check {
  if (cgroups)
    return {
      name: "limits",
      status: "ok",
      detail: `cgroups (version ${cgroups.version}) hold memory and processes${cgroups.cpu ? ", and share out the CPU" : ""}`,
    };
  const detail =
    "rlimits and a watchdog, not cgroups: a turn can pass its memory limit for a moment, and its share of the CPU is only roughly equal. " +
    "For cgroups, run Bulkhead as a systemd service with Delegate=yes.";
  return { name: "limits", status: "warn", detail };
}

function checkData({ config, vault }: Loaded): Promise<Check> {
  return attempt("data", async () => {
    await (await openStore(config.data, config.database && vault.get(config.database))).close();
    return `${config.database ? "the database" : config.data} opens`;
  });
}
