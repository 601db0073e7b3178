import type { Command } from "commander";
import type { Schemes } from "../../../contracts/scheme.ts";
import { schemesOf } from "../../../plugins/schemes.ts";

/** Every command, in the order of `--help`. Each is a function that defines it. */
export const COMMANDS: Readonly<Record<string, () => Promise<(command: Command) => void>>> = {
  init: async () => (await import("./init.ts")).init,
  check: async () => (await import("./check.ts")).check,
  explain: async () => (await import("./explain.ts")).explain,
  test: async () => (await import("./test.ts")).test,
  learn: async () => (await import("./learn.ts")).learn,
  map: async () => (await import("./map.ts")).map,
  doctor: async () => (await import("./doctor.ts")).doctor,
  serve: async () => (await import("./serve.ts")).serve,
  run: async () => (await import("./run.ts")).run,
  send: async () => {
    const { send } = await import("../../../plugins/sources/webhook/cli.ts");
    const schemes = async (): Promise<Schemes> =>
      schemesOf((await import("../../../plugins/index.ts")).PLUGINS);
    return (command) => send(command, { schemes });
  },
  turns: async () => (await import("./turns.ts")).turns,
  deliveries: async () => (await import("./deliveries.ts")).deliveries,
  tasks: async () => (await import("../../../plugins/tools/peers/cli.ts")).tasks,
  rooms: async () => (await import("../../../plugins/tools/peers/cli.ts")).rooms,
  mcp: async () => (await import("../../../plugins/tools/mcp/cli.ts")).mcp,
  inbox: async () => (await import("./inbox.ts")).inbox,
  approve: async () => (await import("./approve.ts")).approve,
  reject: async () => (await import("./approve.ts")).reject,
  gate: async () => (await import("./gate.ts")).gate,
  findings: async () => (await import("./findings.ts")).findings,
  pause: async () => (await import("./pause.ts")).pause,
  resume: async () => (await import("./pause.ts")).resume,
  audit: async () => (await import("./audit.ts")).audit,
  backup: async () => (await import("./backup.ts")).backup,
  forget: async () => (await import("./forget.ts")).forget,
  migrate: async () => (await import("./migrate.ts")).migrate,
  home: async () => (await import("./home.ts")).home,
  notify: async () => (await import("./notify.ts")).notify,
  omni: async () => (await import("../../../plugins/chats/omni/cli.ts")).omni,
  console: async () => (await import("./console.ts")).consoleLink,
  tokens: async () => (await import("./tokens.ts")).tokens,
  completions: async () => (await import("./completions.ts")).completions,
};
