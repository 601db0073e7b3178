import type { IncomingMessage, ServerResponse } from "node:http";
import { z } from "zod";
import { messageOf } from "../../lib/errors.ts";
import { pathOf, sendJson } from "../../lib/http-server/http.ts";
import { sha256 } from "../../lib/ids.ts";
import { parseJson } from "../../lib/json.ts";
import { clip, quote } from "../../lib/text.ts";
import { consoleUrlOf } from "../../oversight/people/config.ts";
import { newCredential, SESSION_LIFE_MS } from "../../oversight/people/credentials.ts";
import { attemptSchema, OidcProvider } from "../../oversight/people/oidc.ts";
import { type Holder, holderByEmail, personOf } from "../../oversight/people/person.ts";
import { credentialOps } from "../../oversight/people/sql.ts";
import { Throttle } from "../../oversight/people/throttle.ts";
import { redirect, sendText } from "./files.ts";
import { localPath } from "./guards.ts";
import { checked, readJsonBody, searchOf } from "./input.ts";
import { LOGIN_FILES, loginPage } from "./login-page.ts";
import { HttpError, type Site } from "./route.ts";
import { cookieHeader, readCookie, requireOwnOrigin } from "./sessions.ts";

const CALLBACK = "/login/oidc/callback";
const ATTEMPT_LIFE_MS = 10 * 60_000;
const linkLogin = z.object({ link: z.string(), next: z.string().optional() });
const keptAttempt = attemptSchema.extend({ next: z.string() });

/** Everything under /login. */
export class Login {
  readonly #throttle = new Throttle();
  #provider: OidcProvider | undefined;

  constructor(private readonly site: Site) {}

  async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const path = pathOf(request);
    if (request.method === "POST" && path === "/login") return this.#withLink(request, response);
    const file = LOGIN_FILES.get(path);
    if (file) return sendText(response, 200, file.type, file.text);
    if (path === "/login") return this.#page(request, response, 200);
    try {
      const provider = this.#currentProvider();
      if (!provider || request.method !== "GET" || !["/login/oidc", CALLBACK].includes(path))
        throw new HttpError(404, "not_found", "Nothing is at this path.");
      this.#count(request);
      await (path === CALLBACK
        ? this.#finish(provider, request, response)
        : this.#begin(provider, request, response));
    } catch (error) {
      if (!(error instanceof HttpError)) throw error;
      response.setHeaders(new Map(Object.entries(error.headers)));
      this.#page(request, response, error.status, error.message);
    }
  }

  get #url(): string {
    return consoleUrlOf(this.site.host.config, this.site.urls.console);
  }

  #page(request: IncomingMessage, response: ServerResponse, status: number, problem?: string): void {
    const { people, oidc } = this.site.host.config;
    const next = encodeURIComponent(localPath(searchOf(request).get("next")));
    // Absolute, so that the attempt's cookie is set under the name that the provider returns to.
    const oidcUrl = oidc && `${this.#url}/login/oidc?next=${next}`;
    sendText(response, status, "text/html", loginPage({ team: people !== undefined, oidcUrl, problem }));
  }

  #count({ socket }: IncomingMessage): void {
    const wait = this.#throttle.take(socket.remoteAddress ?? "", performance.now());
    if (wait > 0)
      throw new HttpError(429, "too_many_logins", `Too many logins were tried. Wait ${wait} seconds.`, {
        "retry-after": String(wait),
      });
  }

  async #withLink(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { host } = this.site;
    requireOwnOrigin(this.site, request);
    this.#count(request);
    const { link, next } = checked("body", linkLogin, await readJsonBody(request));
    const found = await host.store.run(credentialOps.credential, { kind: "link", hash: sha256(link) });
    if (
      found &&
      personOf(host.config, found.holder) &&
      (await this.#open(request, response, found.holder, found.id))
    )
      return sendJson(response, 200, { next: localPath(next) });
    throw new HttpError(401, "link_invalid", "This link was used already, or has expired.");
  }

  async #open(
    { socket }: IncomingMessage,
    response: ServerResponse,
    holder: Holder,
    link?: string,
  ): Promise<boolean> {
    const { secret, hash } = newCredential("session");
    const session = { hash, holder, link, lifeMs: SESSION_LIFE_MS, address: socket.remoteAddress ?? "" };
    const opened = await this.site.host.store.run(credentialOps.openSession, session);
    if (opened)
      response.appendHeader("set-cookie", cookieHeader(this.site, "session", secret, SESSION_LIFE_MS));
    return opened;
  }

  #currentProvider(): OidcProvider | undefined {
    const { config, vault, http } = this.site.host;
    if (this.#provider?.settings !== config.oidc)
      this.#provider = config.oidc && new OidcProvider(config.oidc, vault.get(config.oidc.secret), http);
    return this.#provider;
  }

  async #begin(provider: OidcProvider, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { url, attempt } = await provider
      .begin(this.#url + CALLBACK)
      .catch((error: unknown) => this.#failed(502, error));
    const kept = Buffer.from(JSON.stringify({ ...attempt, next: localPath(searchOf(request).get("next")) }));
    response.appendHeader(
      "set-cookie",
      cookieHeader(this.site, "login", kept.toString("base64url"), ATTEMPT_LIFE_MS),
    );
    redirect(response, url);
  }

  async #finish(provider: OidcProvider, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const json = parseJson(Buffer.from(readCookie(this.site, request, "login") ?? "", "base64url"));
    const attempt = json.ok ? keptAttempt.safeParse(json.value).data : undefined;
    if (!attempt)
      throw new HttpError(
        401,
        "login_stale",
        "This login took too long, or began in another browser. Try again.",
      );
    response.appendHeader("set-cookie", cookieHeader(this.site, "login", "", 0));

    const callback = new URL(`${this.#url}${CALLBACK}?${searchOf(request).toString()}`);
    const email = await provider
      .finish(callback, attempt)
      .catch((error: unknown) => this.#failed(401, error));
    if (!email.ok) throw new HttpError(403, "email_unverified", email.reason);
    const holder = holderByEmail(this.site.host.config, email.value);
    if (!holder)
      throw new HttpError(
        403,
        "person_unknown",
        `${quote(email.value)} has no access. Ask an admin to add it under \`people\`.`,
      );
    await this.#open(request, response, holder);
    redirect(response, localPath(attempt.next));
  }

  /** The cause is for the operator, not for a stranger. */
  #failed(status: number, error: unknown): never {
    const { events, vault } = this.site.host;
    const detail =
      z.object({ error: z.string() }).safeParse(error).data?.error ??
      (error instanceof Error && error.cause instanceof Error && error.cause.message);
    const cause = clip(vault.redactor.text(`${messageOf(error)}${detail ? ` (${detail})` : ""}`), 300);
    events.emit(
      "problem",
      `An OpenID Connect login failed: ${cause}. If it lasts, check \`oidc\` in the config.`,
    );
    throw new HttpError(
      status,
      "login_failed",
      "Single sign-on failed. Try again; the host's log has the cause.",
    );
  }
}
