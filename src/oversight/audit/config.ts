import type { ConfigContext } from "../../config/context.ts";
import { compileDestination, type Destination } from "../../config/urls.ts";
import type { SecretId } from "../../core/types/secret.ts";
import { isWithin } from "../../lib/paths.ts";
import { parseSigningKey } from "./key.ts";

export interface AuditSettings {
  key?: SecretId;
  checkpoints?: { every: number; file?: string; post?: Destination };
}

export function compileAudit(context: ConfigContext): AuditSettings {
  const { input, problems } = context;
  const checkKey = (text: string): string | undefined => {
    const parsed = parseSigningKey(text);
    return parsed.ok ? undefined : parsed.reason;
  };
  const key = input.audit.key && context.declareSecret(["audit", "key"], input.audit.key, checkKey);
  if (!input.audit.checkpoints) return { key };

  const at = ["audit", "checkpoints"];
  const { every, file: name, post } = input.audit.checkpoints;
  const file = name === undefined ? undefined : context.resolve(name);
  if (file === undefined && post === undefined && !problems.droppedUnder(at))
    problems.error(at, "Say where checkpoints go: `file`, `post` or both.");
  if (file !== undefined && isWithin(file, context.resolve(input.data)))
    problems.warn(
      [...at, "file"],
      "Whoever can cut the record can cut this file too. Keep it outside the data folder.",
    );
  return {
    key,
    checkpoints: {
      every,
      file,
      post: post === undefined ? undefined : compileDestination(context, [...at, "post"], post),
    },
  };
}
