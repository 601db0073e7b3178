import type { Scheme } from "../../../../contracts/scheme.ts";
import { forgejo } from "../../../forges/gitea/forgejo-scheme.ts";
import { gitea } from "../../../forges/gitea/scheme.ts";
import { github } from "../../../forges/github/scheme.ts";
import { gitlab } from "../../../forges/gitlab/scheme.ts";
import { agentsroom } from "./agentsroom.ts";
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
