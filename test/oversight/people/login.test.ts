import { expect, test } from "vitest";
import { newCredential } from "../../../src/oversight/people/credentials.ts";
import { credentialOps } from "../../../src/oversight/people/sql.ts";
import { LOGINS_PER_MINUTE, Throttle } from "../../../src/oversight/people/throttle.ts";
import { ask, served, TEAM } from "../../app/api/client.ts";
import { project, until } from "../../support/project.ts";

test("`serve` and `console` print links that log in once, and the data folder holds no credential", async () => {
  const bulkhead = project({});
  const { printed } = await bulkhead.serve();
  const first = await until(() => /Console: (\S+)\n/.exec(printed.stdout)?.[1], "the link");
  const secrets = [];
  for (const link of [first, (await bulkhead.json("console")).url]) {
    const { origin, pathname, hash } = new URL(link);
    expect((await ask(origin, pathname)).headers["set-cookie"]).toBeUndefined();
    const login = () =>
      ask(origin, "/login", { method: "POST", headers: { origin }, body: { link: hash.slice(1) } });
    const answers = (await Promise.all([login(), login(), login()])).sort((a, b) => a.status - b.status);
    expect(answers.map(({ status }) => status)).toEqual([200, 401, 401]);
    const [cookie] = answers[0].headers["set-cookie"][0].split(";");
    expect((await ask(origin, "/api/v1/me", { headers: { cookie } })).json).toMatchObject({
      role: "admin",
      mode: "personal",
    });
    secrets.push(hash.slice(1), cookie.split("=")[1]);
  }
  for (const secret of secrets) expect(bulkhead.dataBytes()).not.toContain(secret);
  expect((await bulkhead.json("audit")).map(({ kind }) => kind)).toEqual([
    "login_link",
    "login_link",
    "login",
    "login",
  ]);
});

test("a credential works only as its own kind, and only until it expires or is ended", async () => {
  const { host, url, token, link, login, cookie } = await served();
  const me = async (headers) => (await ask(url, "/api/v1/me", { headers })).status;
  expect(await me({ authorization: `Bearer ${await link()}` })).toBe(401);
  expect((await login((await token()).secret)).status).toBe(401);
  expect(await me((await token("me", { lifeMs: 0 })).headers)).toBe(401);
  const { secret, hash } = newCredential("link");
  await host.store.run(credentialOps.createLink, {
    hash,
    holder: { person: "me", personal: true },
    by: "test",
    lifeMs: 0,
  });
  expect((await login(secret)).status).toBe(401);

  const [one, two] = [{ cookie: await cookie() }, { cookie: await cookie() }];
  await ask(url, "/api/v1/logout", { method: "POST", headers: { ...one, origin: url } });
  expect([await me(one), await me(two)]).toEqual([401, 200]);
  await host.store.run(credentialOps.closeAllSessions, { by: "test" });
  expect(await me(two)).toBe(401);
});

test("the config in force decides what a credential is worth", async () => {
  const { bulkhead, host, token } = await served();
  const reload = async (config) => (bulkhead.configure(config), host.reload(await bulkhead.load()));
  const role = async ({ get }) => (await get("/me")).json.role;
  const personal = await token("root");
  await reload(TEAM);
  const [root, kim] = [await token("root"), await token("kim")];
  expect([await role(personal), await role(root), await role(kim)]).toEqual([undefined, "admin", "viewer"]);
  await reload({ people: { root: { role: "viewer" } } });
  expect([await role(root), await role(kim)]).toEqual(["viewer", undefined]);
  await reload({});
  expect(await role(kim)).toBeUndefined();
});

test("`tokens` creates, lists and revokes, on the record and with no value stored", async () => {
  const { bulkhead, url } = await served(TEAM);
  expect(await bulkhead.cli(["tokens", "create", "ci"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--as"),
  });
  const { id, token } = await bulkhead.json("tokens", "create", "ci", "--as", "ana", "--expires", "90d");
  const me = () => ask(url, "/api/v1/me", { headers: { authorization: `Bearer ${token}` } });
  expect((await me()).json).toEqual({
    name: "ana",
    role: "owner",
    reads: "own",
    mode: "team",
    decides_for: ["shell"],
  });
  await bulkhead.cli(["tokens", "revoke", id]);
  expect((await me()).status).toBe(401);
  expect((await bulkhead.cli(["tokens", "list"])).stdout).toMatch(/ci +ana +\d{4}.* revoked/);
  expect((await bulkhead.json("audit")).map(({ kind }) => kind)).toEqual(["token_created", "token_revoked"]);
  expect(bulkhead.dataBytes()).not.toContain(token);
});

test("logins are limited by address, for a minute", async () => {
  const { login, link } = await served();
  for (let tried = 0; tried < LOGINS_PER_MINUTE; tried++) expect((await login("bhl_wrong")).status).toBe(401);
  expect((await login(await link())).status).toBe(429);
  const throttle = new Throttle();
  for (let tried = 0; tried < LOGINS_PER_MINUTE; tried++) throttle.take("a", 0);
  expect([throttle.take("a", 59_000), throttle.take("b", 59_000), throttle.take("a", 60_000)]).toEqual([
    1, 0, 0,
  ]);
});

const oidc = { issuer: "https://id.example", client_id: "b", client_secret: { env: "HOOK_SECRET" } };
test.each([
  [{ people: {} }, "Nobody could log in"],
  [{ ...TEAM, people: { anna: { role: "owner" } } }, 'Did you mean "anna"'],
  [{ ...TEAM, people: { ...TEAM.people, ana: { role: "viewer" } } }, "is a viewer"],
  [
    { people: { a: { role: "admin", email: "a@b" }, b: { role: "viewer", email: "A@b" } } },
    "has this address too",
  ],
  [{ oidc }, "each with an `email`"],
  [{ ...TEAM, oidc: { ...oidc, issuer: "http://id.example" } }, "only on loopback"],
  [{ console_url: "https://b.example/console" }, "no path"],
])("a faulty people config is refused: %#", (config, message) =>
  expect(project(config).load()).rejects.toThrow(message),
);
