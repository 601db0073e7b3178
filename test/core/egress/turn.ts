import { project, type ProjectOptions } from "../../support/project.ts";

export const TOKEN = "made-up-broker-token-4242";
export const PYTHON = "/usr/bin/python3";

interface Options extends ProjectOptions {
  /** The upstream's authority. */
  ca?: string;
  upstream?: object;
  commands?: string[];
}

/** A project with one trigger `t`, whose secret is TOKEN. Every name resolves to this machine. */
export function brokered(network: unknown[], { ca, upstream, commands = ["**"], ...options }: Options = {}) {
  const trigger = { agent: "shell", secrets: { TOKEN: { env: "TOKEN" } }, allow: { commands, network } };
  const made = project(
    { upstream: { ...upstream, ...(ca && { ca: "./ca.pem" }) }, triggers: { t: trigger } },
    {
      resolve: () => Promise.resolve(["127.0.0.1"]),
      ...options,
      env: { TOKEN, ...options.env },
      files: { ...options.files, ...(ca && { "ca.pem": ca }) },
    },
  );
  const sh = (script: string) => made.sh("t", script);
  return {
    made,
    sh,
    node: (code: string) => sh(`node --input-type=module - <<'END'\n${code}\nEND`),
    python: (code: string) => sh(`${PYTHON} - <<'END'\n${code}\nEND`),
  };
}
