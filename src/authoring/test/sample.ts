import { readPayload } from "../../common/cli/payload.ts";
import { readScopeValue } from "../../core/policy/scope.ts";
import { firstMismatch } from "../../core/policy/when.ts";
import type { Scope, ScopeField, ScopeValue } from "../../core/types/scope.ts";
import type { Trigger } from "../../core/types/trigger.ts";
import { UsageError } from "../../lib/errors.ts";
import { type Json, pick } from "../../lib/json.ts";
import { quote, suggest } from "../../lib/text.ts";

/** The event for which a policy is asked about. */
export interface Sample {
  scope: Scope;
  payload?: Json;
  /** The names whose values nobody gave. */
  madeUp: string[];
  /** Optional names with no value. */
  absent: string[];
  /** Why a delivery of the payload would start no turn. */
  ignored?: string;
}

type SampleInput = { payloadFile?: string; scope?: Readonly<Record<string, string>> };

/** What is given beats the trigger's `tests`. Values are made up only when there is no payload at all. */
export async function sampleFor(trigger: Trigger, { payloadFile, scope }: SampleInput = {}): Promise<Sample> {
  const source = payloadFile === undefined ? trigger.tests.payload : { file: payloadFile };
  const sent = source && ("file" in source ? await readPayload(source.file) : source.value);
  const read = sent === undefined ? undefined : trigger.readEvent?.(sent);
  const payload = read?.payload ?? sent;
  const fields = fieldsOf(trigger);
  const names = fields.map(({ name }) => name);
  const given = new Map(Object.entries({ ...(payloadFile === undefined && trigger.tests.scope), ...scope }));
  for (const name of given.keys()) {
    if (!names.includes(name))
      throw new UsageError(`${quote(name)} is not in the scope of ${trigger.name}. ${suggest(name, names)}`);
  }

  const values: Record<string, ScopeValue> = {};
  const madeUp: string[] = [];
  for (const field of fields) {
    const { name, from } = field;
    const isLookup = trigger.lookups.some((lookup) => lookup.name === name);
    const fix = `Give it with --scope ${name}=VALUE, or under \`tests.scope\`.`;
    const invented = given.has(name) || payload !== undefined ? undefined : samplesOf(field, values)[0];
    if (invented !== undefined) madeUp.push(name);
    const inEvent = payload !== undefined && !isLookup && !given.has(name);
    const value = readScopeValue(field, inEvent ? pick(payload, from) : (given.get(name) ?? invented));
    if (!value.ok) {
      throw new UsageError(
        inEvent
          ? `Scope "${name}" comes from ${from}, which ${value.reason}. Correct the payload.`
          : `Scope "${name}" of ${trigger.name} ${value.reason}${isLookup ? " (no lookup is sent)" : ""}. ${fix}`,
      );
    }
    if (value.value !== undefined) values[name] = value.value;
  }
  return {
    scope: values,
    payload,
    madeUp,
    absent: names.filter((name) => !Object.hasOwn(values, name)),
    ignored:
      payload === undefined ? undefined : (firstMismatch(trigger.when, payload) ?? read?.ignoredBecause),
  };
}

/** The scope of another event of the same trigger. A value stays when no other fits its field. */
export function otherScope(trigger: Trigger, scope: Scope): Scope {
  const others = fieldsOf(trigger).flatMap((field): [string, ScopeValue][] => {
    const other = samplesOf(field, scope).find((value) => value !== scope[field.name]);
    return other !== undefined && Object.hasOwn(scope, field.name) ? [[field.name, other]] : [];
  });
  return { ...scope, ...Object.fromEntries(others) };
}

function fieldsOf({ scope, lookups }: Trigger): ScopeField[] {
  return [...scope, ...lookups];
}

/** No number that `taken` has: an issue and a pull request with one number would share their URLs. */
function samplesOf(field: ScopeField, taken: Scope): ScopeValue[] {
  const name = field.name.replaceAll("_", "-");
  const highest = Math.max(16, ...Object.values(taken).filter((value) => typeof value === "number"));
  const texts = [`sample-${name}`, `other-${name}`, "sample", "other", `${highest + 1}`, "17", "18"];
  const digests = [40, 64].flatMap((length) => ["a1", "b2"].map((pair) => pair.repeat(length / 2)));
  return (field.oneOf ?? [...texts, ...digests]).flatMap((text) => {
    const read = readScopeValue(field, text);
    return read.ok && read.value !== undefined ? [read.value] : [];
  });
}
