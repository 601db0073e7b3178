import { sha256 } from "../../../lib/ids.ts";
import { isJsonObject, type Json } from "../../../lib/json.ts";
import type { Redactor } from "../../secrets/redactor.ts";
import type { GrantRequest, GrantSettings, Subject } from "../../types/grant.ts";

/** The digest covers the subject as it is. What is stored and shown has the secrets taken out. */
export function requestFor(
  turn: string,
  subject: Subject,
  settings: GrantSettings,
  redactor: Redactor,
): GrantRequest {
  const digest = sha256(JSON.stringify([turn, subject.type, subject.summary, subject.details]));
  return { ...redactor.value(subject), ...settings, digest };
}

/** The dotted paths at which two values differ. */
export function differences(before: Json | undefined, after: Json | undefined, path = ""): string[] {
  if (!isJsonObject(before) || !isJsonObject(after))
    return JSON.stringify(before) === JSON.stringify(after) ? [] : [path];
  return [...new Set([...Object.keys(before), ...Object.keys(after)])].flatMap((key) =>
    differences(before[key], after[key], path === "" ? key : `${path}.${key}`),
  );
}
