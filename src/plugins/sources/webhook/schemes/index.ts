import type { Schemes } from "../../../../contracts/scheme.ts";
import { agentsroom } from "./agentsroom.ts";
import { describedHmac } from "./hmac.ts";
import { linear } from "./linear.ts";
import { sentry } from "./sentry.ts";
import { slack } from "./slack.ts";
import { standard } from "./standard.ts";
import { stripe } from "./stripe.ts";

/** Of the senders that have no plug-in of their own. */
export const schemes: Schemes = { standard, agentsroom, stripe, slack, linear, sentry, hmac: describedHmac };
