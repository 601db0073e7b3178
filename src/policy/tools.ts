/** One set of names for `allow.tools`. Each runtime maps them to its own. */
export const TOOL_NAMES = ["Bash", "Read", "Write", "Edit", "Glob", "Grep", "WebFetch", "WebSearch"] as const;

export type ToolName = (typeof TOOL_NAMES)[number];
