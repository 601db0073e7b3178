import { SHARES } from "../../../core/sandbox/layout.ts";

export const SHARE_MODES = ["read", "write", "own"] as const;
export type ShareMode = (typeof SHARE_MODES)[number];

/** The kernel and the watcher hold these, so no action is decided by them. */
export interface SharePolicy {
  shares?: Record<string, ShareMode>;
  listen?: number[];
}

export function describeShares({
  shares = {},
  listen = [],
}: SharePolicy): { title: string; items: string[] }[] {
  return [
    {
      title: "use these shares",
      items: Object.entries(shares).map(([name, mode]) => `${SHARES}/${name} (${mode})`),
    },
    { title: "listen on these ports", items: listen.map(String) },
  ];
}
