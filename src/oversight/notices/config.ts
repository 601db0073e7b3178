import type { z } from "zod";
import type { ConfigContext } from "../../config/context.ts";
import type { ConfigFacet } from "../../config/facet.ts";
import type { Path } from "../../config/problems.ts";
import { compileDestination, type Destination } from "../../config/urls.ts";
import type { SecretId } from "../../core/types/secret.ts";
import { sharedKey } from "../../core/verify/standard.ts";
import { type ChannelInput, noticesSchema } from "./schema.ts";

declare module "../../config/schema/file.ts" {
  interface FileInput {
    notices: z.output<typeof noticesSchema>;
  }
}

declare module "../../config/config.ts" {
  interface Config {
    notices: NoticeSettings;
  }
}

/** The audience of `notices.notify`. No person can have this name. */
export const EVERYONE = "*";
const TYPES = ["webhook", "slack", "ntfy", "email"] as const;

export type Channel = { id: string } & (
  | { type: "webhook"; to: Destination; secret: SecretId }
  | { type: "slack"; to: Destination }
  | { type: "ntfy"; to: Destination; token?: SecretId }
  | { type: "email"; to: string; smtp: Destination; from: string }
);

export interface NoticeSettings {
  fold: number;
  details: boolean;
  /** By a person's name, or EVERYONE. No list is empty. */
  channels: ReadonlyMap<string, Channel[]>;
}

type Mail = { smtp: Destination; from: string } | undefined;

export const noticesConfig: ConfigFacet = {
  keys: () => ({ file: { notices: noticesSchema } }),
  file: (context) => ({ notices: compileNotices(context) }),
};

function compileNotices(context: ConfigContext): NoticeSettings {
  const { notices, people = {} } = context.input;
  const { fold, details, smtp } = notices;
  const mail = smtp && {
    smtp: compileDestination(context, ["notices", "smtp", "url"], smtp.url, "smtp"),
    from: smtp.from,
  };
  const lists: [audience: string, at: Path, given: ChannelInput[]][] = [
    [EVERYONE, ["notices"], notices.notify],
  ];
  for (const [name, { notify }] of Object.entries(people)) lists.push([name, ["people", name], notify]);
  const channels = new Map<string, Channel[]>();
  for (const [audience, at, given] of lists) {
    const compiled = given.flatMap(
      (one, index) => compileChannel(context, [...at, "notify", index], one, mail) ?? [],
    );
    if (compiled.length > 0) channels.set(audience, compiled);
  }
  return { fold, details, channels };
}

function compileChannel(
  context: ConfigContext,
  at: Path,
  given: ChannelInput,
  mail: Mail,
): Channel | undefined {
  const { problems } = context;
  const { webhook, secret, slack, ntfy, token, email } = given;
  const types = TYPES.filter((type) => given[type] !== undefined);
  if (types.length !== 1) {
    if (!problems.droppedUnder(at))
      problems.error(at, "Name exactly one of `webhook`, `slack`, `ntfy` and `email` in each item.");
    return undefined;
  }
  if (secret && webhook === undefined)
    problems.error([...at, "secret"], "Only a `webhook` is signed. Remove this.");
  if (token && ntfy === undefined)
    problems.error([...at, "token"], "Only `ntfy` takes a token. Remove this.");
  const id = [...at, ...types].join(".");

  if (webhook !== undefined) {
    const to = compileDestination(context, [...at, "webhook"], webhook);
    if (secret)
      return {
        id,
        type: "webhook",
        to,
        secret: context.declareSecret([...at, "secret"], secret, { owner: "host", check: checkSecret }),
      };
    problems.missing([...at, "secret"], at, "A webhook is signed. Add its secret: `secret: { env: NAME }`.");
  } else if (typeof slack === "string") {
    problems.error(
      [...at, "slack"],
      "Whoever has this URL can post. Read it as a secret: `slack: { env: SLACK_URL }`.",
    );
  } else if (slack) {
    return { id, type: "slack", to: compileDestination(context, [...at, "slack"], slack) };
  } else if (ntfy !== undefined) {
    const to = compileDestination(context, [...at, "ntfy"], ntfy);
    return {
      id,
      type: "ntfy",
      to,
      token: token && context.declareSecret([...at, "token"], token, { owner: "host", check: checkToken }),
    };
  } else if (email !== undefined) {
    if (mail) return { id, type: "email", to: email, ...mail };
    problems.missing(
      ["notices", "smtp"],
      [...at, "email"],
      "Mail needs a server. Add `notices.smtp`, with `url` and `from`.",
    );
  }
  return undefined;
}

function checkSecret(secret: string): string | undefined {
  if (sharedKey(secret)) return undefined;
  return 'The secret is not whsec_ and base64. Make one: echo "whsec_$(openssl rand -base64 32)"';
}

function checkToken(token: string): string | undefined {
  return /^[!-~]+$/.test(token) ? undefined : "A token is one word of ASCII, such as tk_ and letters.";
}
