import { dirname, resolve } from "node:path";
import { z } from "zod";
import type { SecretId } from "../core/types/secret.ts";
import { parseDatabaseUrl } from "../store/postgres/url.ts";
import { ConfigContext } from "./context.ts";
import { parseYaml, readConfigText } from "./document.ts";
import { type FileInput, fileKeys } from "./schema/file.ts";
import { readSecret } from "./secret-sources.ts";
import { validate } from "./validate.ts";

/** Where the store is. */
export interface StorePlace {
  data: string;
  /** PostgreSQL's URL, which is a secret. */
  database?: string;
}

function checkUrl(url: string): string | undefined {
  const parsed = parseDatabaseUrl(url);
  return parsed.ok ? undefined : parsed.reason;
}

export function compileDatabase(context: ConfigContext): SecretId | undefined {
  const { database } = context.input;
  return database && context.declareSecret(["database"], database, { owner: "host", check: checkUrl });
}

/** Reads only these keys: a half-edited config must not keep anyone from stopping a turn. */
export async function storePlaceOf(file: string, env = process.env): Promise<StorePlace> {
  const { data: document, problems } = parseYaml(file, readConfigText(file));
  const { version, data, database } = fileKeys;
  const input = validate(z.object({ version, data, database }), document, problems);
  const context = new ConfigContext(input as FileInput, problems, dirname(resolve(file)), env);
  if (input) compileDatabase(context);
  problems.throwIfAny();

  const place = { data: context.resolve(input?.data ?? "") };
  const [secret] = context.secrets;
  if (!secret) return place;
  const url = await readSecret(secret.source, env);
  const fault = url.ok ? checkUrl(url.value) : url.reason;
  if (fault !== undefined) problems.error(secret.path, fault);
  problems.throwIfAny();
  return { ...place, database: url.ok ? url.value : undefined };
}
