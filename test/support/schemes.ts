import { PLUGINS } from "../../src/plugins/index.ts";
import { schemesOf } from "../../src/plugins/schemes.ts";
import { signDelivery as signWith } from "../../src/plugins/sources/webhook/send.ts";

export const SCHEMES = await schemesOf(PLUGINS);

export const signDelivery = (signing: Parameters<typeof signWith>[1]) =>
  signWith(SCHEMES[signing.settings.scheme]!, signing);
