import type { Scope } from "../types/scope.ts";
import { fill } from "./template.ts";

/** A turn whose conversation needs a value that it lacks belongs to none. */
export function conversationOf(template: string | undefined, scope: Scope): string | null {
  if (template === undefined) return null;
  // Under "{{a}}-{{b}}", the pairs (x-y, z) and (x, y-z) must not meet. So of several values, each is quoted.
  const several = template.indexOf("{{") !== template.lastIndexOf("{{");
  return fill(template, scope, several ? (value) => JSON.stringify(value) : String) ?? null;
}
