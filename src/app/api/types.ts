// For clients, the console among them. It holds types only, so importing it adds nothing to a bundle.
import type { z } from "zod";
import type { ROUTES } from "./routes/index.ts";
import type { errorSchema } from "./schemas.ts";

type Routes = typeof ROUTES;
export type RouteName = keyof Routes;

/** What a route answers, such as `Answer<"turn">`. */
export type Answer<Name extends RouteName> = z.output<Routes[Name]["answer"]>;
/** One item of a list, such as `Item<"turns">`. */
export type Item<Name extends RouteName> = Answer<Name> extends { items: (infer One)[] } ? One : never;
export type ErrorAnswer = z.output<typeof errorSchema>;

export interface Input<Name extends RouteName> {
  params?: z.input<NonNullable<Routes[Name]["params"]>>;
  query?: Partial<z.output<NonNullable<Routes[Name]["query"]>>>;
  body?: z.input<NonNullable<Routes[Name]["body"]>>;
}
