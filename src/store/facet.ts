import type { Db, Operation, Operations } from "./db.ts";

/** Where a feature can join another's transaction. Whoever calls a hook declares it, by declaration merging. */
// eslint-disable-next-line @typescript-eslint/no-empty-object-type
export interface Hooks {}

/** What a feature brings to the store's thread. It lies in a `store.ts`: the build gives that thread no other file. */
export interface StoreFacet {
  operations: Operations[];
  hooks?: Hooks;
}

const given = new WeakMap<Db, readonly Hooks[]>();

export function withHooks<Args, Answer>(
  operation: Operation<Args, Answer>,
  hooks: readonly Hooks[],
): Operation<Args, Answer> {
  return {
    writes: operation.writes,
    run(db, args) {
      given.set(db, hooks);
      return operation.run(db, args);
    },
  };
}

/** Every feature's, in the order of the list. */
export function hooksOf(db: Db): readonly Hooks[] {
  const hooks = given.get(db);
  if (!hooks) throw new Error("An operation ran without the features' hooks.");
  return hooks;
}
