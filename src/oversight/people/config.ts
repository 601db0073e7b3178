import type { z } from "zod";
import type { Config } from "../../config/config.ts";
import type { ConfigContext } from "../../config/context.ts";
import type { ConfigFacet } from "../../config/facet.ts";
import type { SecretId } from "../../core/types/secret.ts";
import { isLoopback, isPrivateChannel } from "../../lib/loopback.ts";
import { suggest } from "../../lib/text.ts";
import { peopleKeys, type PersonInput } from "./schema.ts";

declare module "../../config/schema/file.ts" {
  interface FileInput {
    console_url?: string;
    listen_url?: string;
    people?: Record<string, PersonInput>;
    oidc?: z.output<typeof peopleKeys.oidc>;
  }
}

declare module "../../config/config.ts" {
  interface Config {
    /** Absent in personal mode. */
    people?: ReadonlyMap<string, PersonInput>;
    oidc?: OidcSettings;
    consoleUrl?: string;
    listenUrl?: string;
  }
}

export interface OidcSettings {
  issuer: string;
  clientId: string;
  secret: SecretId;
}

export type PeopleConfig = Pick<Config, "people" | "oidc" | "consoleUrl" | "listenUrl">;

/** Where people reach the console, given the URL that it listens on. */
export function consoleUrlOf({ consoleUrl }: PeopleConfig, bound: string): string {
  return consoleUrl ?? bound.replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:");
}

export const peopleConfig: ConfigFacet = { keys: () => ({ file: peopleKeys }), file: compilePeople };

function compilePeople(context: ConfigContext): PeopleConfig {
  const { input, problems } = context;
  const people = input.people && new Map(Object.entries(input.people));
  if (people) checkPeople(context, people);
  const { console_url: consoleUrl, listen_url: listenUrl } = input;
  if (consoleUrl === undefined ? !isLoopback(input.console.host) : !isPrivateChannel(new URL(consoleUrl))) {
    problems.warn(
      [consoleUrl === undefined ? "console" : "console_url"],
      "Logins may cross the network unencrypted. Put TLS in front, and name its URL in `console_url`.",
    );
  }
  return { people, oidc: compileOidc(context), consoleUrl, listenUrl };
}

function checkPeople({ input, problems }: ConfigContext, people: ReadonlyMap<string, PersonInput>): void {
  if (people.size === 0 && !problems.droppedUnder(["people"]))
    problems.error(
      ["people"],
      "Nobody could log in. Name someone, or remove `people` to use the console alone.",
    );
  const holders = new Map<string, string>();
  for (const [name, { email }] of people) {
    if (email === undefined) continue;
    const holder = holders.get(email.toLowerCase());
    if (holder === undefined) holders.set(email.toLowerCase(), name);
    else problems.error(["people", name, "email"], `"${holder}" has this address too. Give each their own.`);
  }
  for (const [agent, { owner }] of Object.entries(input.agents)) {
    if (owner === undefined) continue;
    const at = ["agents", agent, "owner"];
    if (!people.has(owner))
      problems.missing(
        ["people", owner],
        at,
        `Nobody is named "${owner}". ${suggest(owner, [...people.keys()])}`,
      );
    else if (people.get(owner)?.role === "viewer")
      problems.error(
        at,
        `"${owner}" is a viewer, and cannot decide for an agent. Give them \`role: owner\`.`,
      );
  }
}

function compileOidc(context: ConfigContext): OidcSettings | undefined {
  const { input, problems } = context;
  if (!input.oidc) return undefined;
  const { issuer, client_id: clientId, client_secret: source } = input.oidc;
  if (!URL.canParse(issuer) || !isPrivateChannel(new URL(issuer)))
    problems.error(["oidc", "issuer"], "Write the provider's https URL. Plain http works only on loopback.");
  if (!Object.values(input.people ?? {}).some(({ email }) => email) && !problems.droppedUnder(["people"]))
    problems.error(["oidc"], "A login is matched by its address. Add `people`, each with an `email`.");
  return {
    issuer,
    clientId,
    secret: context.declareSecret(["oidc", "client_secret"], source, { owner: "host" }),
  };
}
