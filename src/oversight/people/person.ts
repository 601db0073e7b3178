// Who a credential stands for, and what they may do. The config in force decides, at every request.
import type { Config } from "../../config/config.ts";
import type { Role } from "./schema.ts";

export interface Person {
  name: string;
  role: Role;
  /** A read-only token has the role `viewer`, yet reads only what its person does. */
  reads: "all" | "own";
}

/** Whom a link, a session or a token was given to. */
export interface Holder {
  person: string;
  /** Given in personal mode, and void once the config has `people`. */
  personal: boolean;
  /** The address that the provider vouched for. The credential is void once the person has another. */
  email?: string;
  readOnly?: boolean;
}

type People = Pick<Config, "people">;

export function personOf({ people }: People, holder: Holder): Person | undefined {
  if (holder.personal === (people !== undefined)) return undefined;
  const listed = people?.get(holder.person);
  if (people && !listed) return undefined;
  if (holder.email !== undefined && holder.email !== listed?.email?.toLowerCase()) return undefined;
  const role = listed?.role ?? "admin";
  return {
    name: holder.person,
    role: holder.readOnly ? "viewer" : role,
    reads: role === "owner" ? "own" : "all",
  };
}

export function holderByEmail({ people }: People, claimed: string): Holder | undefined {
  // ASCII only: Unicode's lower case turns the Kelvin sign into a k, and one address into another's.
  const email = claimed.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
  const [person] = [...(people ?? [])].find(([, one]) => one.email?.toLowerCase() === email) ?? [];
  return person === undefined ? undefined : { person, personal: false, email };
}

export function mayDecide(
  { agents }: Pick<Config, "agents">,
  { name, role }: Person,
  agent: string,
): boolean {
  return role === "admin" || (role === "owner" && agents.get(agent)?.owner === name);
}
