import type { z } from "zod";
import type { ConfigContext } from "../../config/context.ts";
import type { ConfigFacet } from "../../config/facet.ts";
import { compileDestination, type Destination } from "../../config/urls.ts";
import type { SecretId } from "../../core/types/secret.ts";
import { isWithin } from "../../lib/paths.ts";
import { parseSigningKey } from "./key.ts";
import { auditSchema, type Retention, retentionSchema } from "./schema.ts";

declare module "../../config/schema/file.ts" {
  interface FileInput {
    audit: z.output<typeof auditSchema>;
    retention: Retention;
  }
}

declare module "../../config/config.ts" {
  interface Config {
    audit: AuditSettings;
    retention: Retention;
  }
}

export interface AuditSettings {
  key?: SecretId;
  checkpoints?: { every: number; file?: string; post?: Destination };
}

export const auditConfig: ConfigFacet = {
  keys: () => ({ file: { audit: auditSchema, retention: retentionSchema } }),
  file: (context) => ({ audit: compileAudit(context), retention: context.input.retention }),
};

function compileAudit(context: ConfigContext): AuditSettings {
  const { input, problems } = context;
  const checkKey = (text: string): string | undefined => {
    const parsed = parseSigningKey(text);
    return parsed.ok ? undefined : parsed.reason;
  };
  const key =
    input.audit.key &&
    context.declareSecret(["audit", "key"], input.audit.key, { owner: "host", check: checkKey });
  if (!input.audit.checkpoints) return { key };

  if (input.database && !key)
    problems.error(
      ["audit"],
      "With `database`, each host would sign checkpoints with a key of its own. Give them all one, in `audit.key`.",
    );

  const at = ["audit", "checkpoints"];
  const { every, file: name, post } = input.audit.checkpoints;
  const file = name === undefined ? undefined : context.resolve(name);
  context.protect("the signed checkpoints", file);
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
