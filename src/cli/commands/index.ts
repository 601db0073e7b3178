import type { Command } from "commander";

/** Every command, in the order of `--help`. Each is a function that defines it. */
export const COMMANDS: Readonly<Record<string, () => Promise<(command: Command) => void>>> = {
  init: async () => (await import("./init.ts")).init,
  check: async () => (await import("./check.ts")).check,
  doctor: async () => (await import("./doctor.ts")).doctor,
  serve: async () => (await import("./serve.ts")).serve,
  run: async () => (await import("./run.ts")).run,
  send: async () => (await import("./send.ts")).send,
  turns: async () => (await import("./turns.ts")).turns,
  deliveries: async () => (await import("./deliveries.ts")).deliveries,
  tasks: async () => (await import("./team.ts")).tasks,
  rooms: async () => (await import("./team.ts")).rooms,
  mcp: async () => (await import("./mcp.ts")).mcp,
  inbox: async () => (await import("./inbox.ts")).inbox,
  approve: async () => (await import("./approve.ts")).approve,
  reject: async () => (await import("./approve.ts")).reject,
  gate: async () => (await import("./gate.ts")).gate,
  findings: async () => (await import("./findings.ts")).findings,
  pause: async () => (await import("./pause.ts")).pause,
  resume: async () => (await import("./pause.ts")).resume,
  audit: async () => (await import("./audit.ts")).audit,
  forget: async () => (await import("./forget.ts")).forget,
  notify: async () => (await import("./notify.ts")).notify,
  omni: async () => (await import("./omni.ts")).omni,
  console: async () => (await import("./console.ts")).consoleLink,
  tokens: async () => (await import("./tokens.ts")).tokens,
};
