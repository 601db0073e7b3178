import { REDACTED, type Redactor } from "../../core/secrets/redactor.ts";
import { clip } from "../../lib/text.ts";

const MAX_NAME = 300;

/** Tokens that no config names, known by their shape. */
const TOKEN_SHAPES = [
  /(?:gh[pousr]_|github_pat_|gl[a-z]{2,4}-|npm_|hf_|pypi-|whsec_|dop_v1_|lin_api_|sntry[su]_)[\w-]{16,}/g,
  /(?<![a-z])[spr]k[-_][\w-]{20,}/g,
  /(?:xox[a-z]|xapp)-[\w-]{10,}/g,
  /(?:AKIA|ASIA)[A-Z0-9]{16}/g,
  /(?:AIza|ya29\.)[\w-]{30,}/g,
  /eyJ[\w-]{8,1000}\.[\w-]{8,}(?:\.[\w-]*)?/g,
  /bulkhead_decoy_\w+/g,
  /(?<=:\/\/)[^/\s@]+(?=@)/g,
  /(?<=(?:token|secret|passw(?:or)?d|key|signature|auth)=)[^&/\s]+/gi,
  /[0-9a-f]{32,}/gi,
];
/** A long run of base64 is taken for a token only when it mixes cases and digits, as words do not. */
const LONG_RUN = /[A-Za-z0-9+_-]{32,}={0,2}/g;

export function withoutTokens(text: string): string {
  const shaped = TOKEN_SHAPES.reduce((rest, shape) => rest.replace(shape, REDACTED), text);
  const isMixed = (run: string): boolean => [/[a-z]/, /[A-Z]/, /\d/].every((kind) => kind.test(run));
  return shaped.replace(LONG_RUN, (run) => (isMixed(run) ? REDACTED : run));
}

/** For a path, an address or a URL that an agent chose. It is cut only after it is redacted. */
export function redactName(redactor: Redactor, name: string): string {
  return clip(withoutTokens(redactor.text(name)), MAX_NAME);
}
