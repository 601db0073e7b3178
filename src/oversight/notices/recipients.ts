import type { Config } from "../../config/config.ts";
import { EVERYONE } from "./config.ts";
import type { Notice } from "./notice.ts";

/** Who is told. The admins stand in for an owner who is absent or has no channel. */
export function audiencesOf(
  { agents, people, notices: { channels } }: Pick<Config, "agents" | "people" | "notices">,
  notice: Pick<Notice, "agents" | "assigners" | "only">,
): string[] {
  const admins = [...(people ?? [])].flatMap(([name, { role }]) => (role === "admin" ? name : []));
  const owners = notice.agents.flatMap((agent) => {
    const owner = agents.get(agent)?.owner;
    return owner !== undefined && channels.has(owner) ? owner : admins;
  });
  const named = new Set(notice.only ?? [...owners, ...notice.assigners, EVERYONE]);
  return [...named].filter((name) => channels.has(name));
}
