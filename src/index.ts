// Bulkhead as a library. See docs/library.md.
export { loadConfig, triggerNamed, type Loaded, type LoadOptions } from "./config/load.ts";
export type { Agent, Config, Trigger } from "./config/config.ts";
export { ConfigError, type Problem } from "./config/problems.ts";
export { BulkheadError } from "./lib/errors.ts";
export type { Json, JsonObject } from "./lib/json.ts";
export type { Result } from "./lib/result.ts";

export { createHost, type Host } from "./host.ts";
export { type IncomingEvent, planTurn } from "./turns/admission.ts";
export type { Audience } from "./audience/audience.ts";
export type { HostEvents } from "./turns/context.ts";
export type { Foreground } from "./turns/scheduler.ts";
export type { Origin, Turn, TurnStatus, TurnUsage } from "./turns/turn.ts";
export type { Grant } from "./gate/grant.ts";
export type { Entry, NewEntry } from "./store/chain.ts";
export type { DeliveryNote } from "./store/ops/deliveries.ts";

export { type Action, decide, type Decision, type Uses } from "./policy/decide.ts";
export { bindPolicy, type Policy, type Rules } from "./policy/policy.ts";
export type { Refusal, Rule } from "./policy/rule.ts";
export type { Scope } from "./policy/scope.ts";
export { requestAction } from "./tools/request-action.ts";
export { mapOf } from "./tools/map.ts";
export type * from "./tools/map-types.ts";
