import type { z } from "zod";
import type { Json } from "../../lib/json.ts";
import type { ConfigContext } from "../context.ts";
import type { Path } from "../problems.ts";
import type { AllowPresetName, RulesInput } from "../schema/allow.ts";
import type { TriggerInput } from "../schema/trigger.ts";

/** A key under a trigger's `preset`, which stands for ordinary config. */
export interface Preset {
  key: string;
  schema: z.ZodType;
  /** `at` is the trigger's path. Undefined for a trigger without the key. */
  expand(context: ConfigContext, at: Path, written: TriggerInput): Filled | undefined;
}

export interface Filled {
  /** The trigger, with the keys that the preset fills. Its `allow` is still the user's own. */
  input: TriggerInput;
  allow: RulesInput;
  allowPresets: AllowPresetName[];
  examples: PresetExample[];
}

/** For `bulkhead test`: what a turn must be able to do, or must not do unless a person approves. */
export interface PresetExample {
  attempt: { command: string } | { request: string; json?: Json };
  allowed: boolean;
  /** Whether it is about the turn's own event. */
  event: "own" | "other";
}
