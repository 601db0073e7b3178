import type { Scheme } from "../scheme.ts";
import { agentsroom } from "./agentsroom.ts";
import { forgejo } from "./forgejo.ts";
import { gitea } from "./gitea.ts";
import { github } from "./github.ts";
import { gitlab } from "./gitlab.ts";
import { describedHmac } from "./hmac.ts";
import { linear } from "./linear.ts";
import { sentry } from "./sentry.ts";
import { slack } from "./slack.ts";
import { standard } from "./standard.ts";
import { stripe } from "./stripe.ts";

export const SCHEMES = {
  standard,
  agentsroom,
  github,
  gitea,
  forgejo,
  gitlab,
  stripe,
  slack,
  linear,
  sentry,
  hmac: describedHmac,
} satisfies Record<string, Scheme>;

export type SchemeName = keyof typeof SCHEMES;
export const SCHEME_NAMES = Object.keys(SCHEMES) as SchemeName[];
