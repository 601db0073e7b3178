// No switch stops OpenCode from running its project folder's plugins, or from reading an AGENTS.md
// beside a file that it opens there. So its project is an empty, read-only folder.
import { HOME, WORKSPACE } from "../../../core/sandbox/layout.ts";

export const PROJECT = "/run/bulkhead/opencode";

/** Points the tools at the workspace. It guards nothing: without it they would find the empty folder. */
export const WORKSPACE_PLUGIN = String.raw`
import { resolve } from "node:path";
const inWorkspace = (path) => resolve("${WORKSPACE}", path ?? ".");
const PATH_KEYS = { bash: "workdir", glob: "path", grep: "path", read: "filePath", write: "filePath", edit: "filePath" };
export const Workspace = async () => ({
  "tool.execute.before": async ({ tool }, { args }) => {
    if (Object.hasOwn(PATH_KEYS, tool)) args[PATH_KEYS[tool]] = inWorkspace(args[PATH_KEYS[tool]]);
    if (tool === "apply_patch")
      args.patchText = args.patchText.replace(/^(\*\*\* (?:\w+ File|Move to): *)(.+)$/gm, (_, head, path) => head + inWorkspace(path));
  },
  "shell.env": async (_, { env }) => void (env.XDG_CONFIG_HOME = "${HOME}/.config"),
  "experimental.chat.system.transform": async (_, { system }) =>
    system.forEach((text, index) => (system[index] = text.replaceAll("${PROJECT}", "${WORKSPACE}"))),
});
`;
