import { readFileSync } from "node:fs";
import { BulkheadError, codeOf, EXIT, messageOf, UsageError } from "../../lib/errors.ts";
import { isPrivateChannel } from "../../lib/loopback.ts";
import { API_BASE, MAX_PAGE, type Route } from "../api/route.ts";
import { ROUTES } from "../api/routes/index.ts";
import { errorSchema } from "../api/schemas.ts";
import type { Answer, Input, Item, RouteName } from "../api/types.ts";

const EXIT_CODES: Readonly<Record<number, number>> = {
  400: EXIT.usage,
  401: EXIT.refused,
  403: EXIT.refused,
};

type Paged = { [Name in RouteName]: Answer<Name> extends { next: string | null } ? Name : never }[RouteName];

/** Another host's API, typed and checked by the table of routes. */
export class Remote {
  readonly #origin: string;
  readonly #token: string;

  constructor(url: string, tokenFile: string | undefined) {
    const parsed = URL.canParse(url) ? new URL(url) : undefined;
    if (!parsed?.protocol.startsWith("http") || parsed.href !== `${parsed.origin}/`)
      throw new UsageError(
        "--url is the console's URL, with no path or login, such as https://bulkhead.example.",
      );
    if (!isPrivateChannel(parsed))
      throw new UsageError(
        "The token would cross the network unencrypted. Use https, or a tunnel to 127.0.0.1.",
      );
    this.#origin = parsed.origin;
    this.#token = readToken(tokenFile);
  }

  async call<Name extends RouteName>(name: Name, input: Input<Name> = {}): Promise<Answer<Name>> {
    const response = await this.#send(name, input);
    const answer = (ROUTES[name] as Route).answer.safeParse(await response.json().catch(() => undefined));
    if (answer.success) return answer.data as Answer<Name>; // this route's own schema has read it
    throw new BulkheadError(
      "remote_unreadable",
      `The answer of ${this.#origin} cannot be read. Check that it runs this version of Bulkhead.`,
    );
  }

  /** Follows cursors until it has `limit` items, or all. */
  async list<Name extends Paged>(name: Name, input: Input<Name>, limit = Infinity): Promise<Item<Name>[]> {
    const items: Item<Name>[] = [];
    for (let cursor: string | null | undefined; cursor !== null && items.length < limit;) {
      const query = { ...input.query, cursor, limit: Math.min(MAX_PAGE, limit - items.length) };
      const page = (await this.call(name, { ...input, query } as Input<Name>)) as {
        items: Item<Name>[];
        next: string | null;
      };
      items.push(...page.items);
      cursor = page.next;
    }
    return items;
  }

  async *stream<Name extends RouteName>(name: Name, input: Input<Name>): AsyncGenerator<string> {
    const { body } = await this.#send(name, input);
    try {
      if (body) yield* body.pipeThrough(new TextDecoderStream("utf-8", { ignoreBOM: true }));
    } catch {
      throw new BulkheadError(
        "remote_unreachable",
        `The answer of ${this.#origin} was cut short. Try again.`,
      );
    }
  }

  async #send(name: RouteName, input: { params?: object; query?: object; body?: object }): Promise<Response> {
    const { method, path } = ROUTES[name];
    const params = new Map<string, unknown>(Object.entries(input.params ?? {}));
    const filled = path.replace(/\{(\w+)\}/g, (_, key: string) =>
      encodeURIComponent(String(params.get(key))),
    );
    const url = new URL(API_BASE + filled, this.#origin);
    for (const [key, value] of Object.entries(input.query ?? {}))
      if (value !== undefined) url.searchParams.set(key, String(value));
    const response = await fetch(url, {
      method,
      headers: { authorization: `Bearer ${this.#token}`, "content-type": "application/json" },
      body: input.body && JSON.stringify(input.body),
      redirect: "manual",
    }).catch((error: unknown) => {
      const cause = (error instanceof Error && error.cause) || error;
      throw new BulkheadError(
        "remote_unreachable",
        `${this.#origin} cannot be reached: ${messageOf(cause) || codeOf(cause)}. Check --url.`,
      );
    });
    if (response.ok) return response;
    const { error } = errorSchema.safeParse(await response.json().catch(() => undefined)).data ?? {};
    const message =
      error?.message ?? `${this.#origin} answered ${response.status}. Check that --url is the console's.`;
    throw new BulkheadError(error?.code ?? "remote_failed", message, EXIT_CODES[response.status]);
  }
}

/** Never from an argument, which every user of the machine can read. No message repeats what was given. */
function readToken(file: string | undefined): string {
  let token: string | undefined;
  try {
    token = (file === undefined ? process.env.BULKHEAD_TOKEN : readFileSync(file, "utf8"))?.trim();
  } catch (error) {
    throw new UsageError(`The file that --token-file names cannot be read (${codeOf(error)}).`);
  }
  if (token !== undefined && /^bht_[\da-f]{64}$/.test(token)) return token;
  throw new UsageError(
    "--url needs a token from `bulkhead tokens create`. Put it in BULKHEAD_TOKEN, or in a file named by --token-file.",
  );
}
