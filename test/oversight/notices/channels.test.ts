import type { AddressInfo } from "node:net";
import { SMTPServer } from "smtp-server";
import { expect, onTestFinished, test } from "vitest";
import { Authority } from "../../../src/core/egress/authority.ts";
import { sendNotice } from "../../../src/oversight/notices/send.ts";
import { deliver, type Project, project, until } from "../../support/project.ts";
import { upstream } from "../../support/upstream.ts";

const WHSEC = `whsec_${Buffer.from("made-up-signing-secret-of-32-byte").toString("base64")}`;
const HOSTILE = "<!channel> <https://evil.example|x> @here \x1b[2J\u202e\rBcc: a@evil.example";

async function mailServer(options: object = {}) {
  const mails: { to: string[]; user: unknown; secure: boolean; raw: string }[] = [];
  const logins: string[] = [];
  const server = new SMTPServer({
    authOptional: true,
    allowInsecureAuth: true,
    disableReverseLookup: true,
    logger: false,
    onAuth: ({ username, password }, _, done) => (
      logins.push(`${username} ${password}`),
      done(null, { user: username })
    ),
    onData: async (stream, { envelope, user, secure }, done) => {
      const raw = Buffer.concat(await stream.toArray()).toString();
      mails.push({ to: envelope.rcptTo.map(({ address }) => address), user, secure, raw });
      done();
    },
    ...options,
  });
  server.on("error", () => undefined);
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => new Promise<void>((resolve) => server.close(resolve)));
  return { mails, logins, port: (server.server.address() as AddressInfo).port };
}

async function tryFirstChannel(made: Project) {
  const host = await made.host();
  const channel = host.config.notices.channels.get("*")![0]!;
  const notice = {
    kind: "test" as const,
    item: null,
    turn: null,
    agents: [],
    assigners: [],
    summary: "",
    at: 0,
  };
  const addressed = { id: "n_1", audience: "*", channel: channel.id, notice, count: 1 };
  return sendNotice(host, {
    channel,
    addressed,
    consoleUrl: "http://console",
    signal: AbortSignal.timeout(30_000),
  });
}

test("a failed turn reaches all four channels, with no secret, and its outside text stays text", async () => {
  const [server, smtp] = [await upstream(), await mailServer()];
  const notify = [
    { webhook: `${server.url}/hook`, secret: { env: "WHSEC" } },
    { slack: { env: "SLACK" } },
    { ntfy: `${server.url}/ntfy`, token: { env: "NTFY" } },
    { email: "ops@example.com" },
  ];
  const made = project(
    {
      console_url: "https://bulkhead.example",
      notices: { notify, smtp: { url: { env: "SMTP" }, from: "bulkhead@example.com" } },
      triggers: {
        job: {
          agent: "shell",
          webhook: { scheme: "github", secret: { env: "HOOK_SECRET" } },
          secrets: { TOKEN: { env: "TOKEN", expose: true } },
          env: { HOSTILE },
          prompt: 'echo the-reply; echo "$TOKEN $HOSTILE" >&2; exit 1',
        },
      },
    },
    {
      env: {
        ...{
          WHSEC,
          TOKEN: "made-up-token-0123",
          NTFY: "tk_made_up_0123",
          SLACK: `${server.url}/slack/made-up-path`,
        },
        SMTP: `smtp://me:made%40up@127.0.0.1:${smtp.port}`,
      },
    },
  );
  const { hooks } = await (await made.host()).serve();
  const { turn } = (await deliver(`${hooks}/hooks/job`, { note: "the-payload" })).body;
  const sent = async () => (await made.recordOf(turn)).entries.filter(({ kind }) => kind === "sent");
  await until(async () => (await sent()).length === 4, "four notices on the record");
  const [hook, slack, ntfy] = ["/hook", "/slack", "/ntfy"].map((path) =>
    server.requests.find(({ url }) => url.startsWith(path))!,
  );
  const link = `https://bulkhead.example/turns/${turn}`;

  expect(JSON.parse(String(hook!.body))).toMatchObject({
    type: "notice.failed",
    data: {
      url: link,
      turn,
      agents: ["shell"],
      count: 1,
      detail: expect.stringContaining("\\x1b[2J\\u202e\\x0dBcc:"),
    },
  });
  const receiver = project(
    { triggers: { in: { agent: "shell", webhook: { scheme: "standard", secret: { env: "WHSEC" } } } } },
    { env: { WHSEC } },
  );
  const signed = Object.entries(hook!.headers).filter(([name]) => /^(webhook-|content-type)/.test(name));
  const into = `${(await (await receiver.host()).serve()).hooks}/hooks/in`;
  expect(
    (await fetch(into, { method: "POST", headers: signed as never, body: String(hook!.body) })).status,
  ).toBe(200);

  const { text, blocks } = JSON.parse(String(slack!.body));
  expect(text).toBe(`Bulkhead: A turn of shell failed\n${link}`);
  expect(blocks[1].elements).toEqual([
    {
      type: "plain_text",
      emoji: false,
      text: expect.stringContaining("&lt;!channel&gt; &lt;https[:]//evil[.]example|x&gt;"),
    },
  ]);

  expect(ntfy!.headers).toMatchObject({
    title: "Bulkhead: A turn of shell failed",
    click: link,
    authorization: "Bearer tk_made_up_0123",
  });
  expect(String(ntfy!.body).split("\n")).toEqual([
    expect.stringMatching(/^> job: [ -~]*<!channel>[ -~]*$/),
    "",
    link,
    "",
  ]);

  const [mail] = smtp.mails;
  const [head] = mail!.raw.split("\r\n\r\n");
  expect([mail!.to, smtp.logins]).toEqual([["ops@example.com"], ["me made@up"]]);
  expect(head).toMatch(/^Subject: Bulkhead: A turn of shell failed\r$/m);
  expect(head).toMatch(/^Content-Type: text\/plain/m);
  expect(head).not.toContain("evil");

  const all = [...server.requests.map(({ body }) => body), mail!.raw.replaceAll("=\r\n", "")].join();
  expect(all).not.toMatch(/made-up-token|the-reply|the-payload|\x1b|\u202e/);
  await made.stopHost();
  expect(made.dataBytes()).not.toMatch(/made-up-path|tk_made_up|made%40up/);
});

test("off loopback, mail and its login go only over TLS that can be trusted", async () => {
  const authority = new Authority();
  const mailer = (url: string, config = {}) =>
    project(
      {
        notices: {
          notify: [{ email: "ops@example.com" }],
          smtp: { url: { env: "SMTP" }, from: "b@example.com" },
        },
        ...config,
      },
      { env: { SMTP: url }, files: { ca: authority.certificate }, resolve: async () => ["127.0.0.1"] },
    );
  const trusting = { upstream: { ca: "ca" } };
  const plain = await mailServer({ disabledCommands: ["STARTTLS"] });
  expect(await tryFirstChannel(mailer(`smtp://me:pw@mail.test:${plain.port}`))).toMatchObject({
    reason: expect.stringContaining("STARTTLS"),
  });
  expect([plain.logins, plain.mails]).toEqual([[], []]);

  for (const scheme of ["smtp", "smtps"]) {
    const server = await mailServer({ ...authority.credentialsFor("mail.test"), secure: scheme === "smtps" });
    const url = `${scheme}://me:pw@mail.test:${server.port}`;
    await expect(tryFirstChannel(mailer(url))).rejects.toThrow(/certificate/);
    expect(server.logins).toEqual([]);
    expect(await tryFirstChannel(mailer(url, trusting))).toBeUndefined();
    expect(server.mails).toMatchObject([{ secure: true, user: "me" }]);
  }
});

test("`notify` tries each channel, follows no redirect, and never prints a secret URL", async () => {
  const server = await upstream(({ url }, response) =>
    response.writeHead(url === "/ok" ? 200 : 307, { location: "/elsewhere" }).end(url),
  );
  const made = project(
    {
      people: {
        ada: { role: "admin", notify: [{ ntfy: `${server.url}/ok` }] },
        bo: { role: "viewer", notify: [{ slack: { env: "SLACK" } }] },
      },
    },
    { env: { SLACK: `${server.url}/made-up-path` } },
  );
  expect(await made.cli(["notify", "ada"], { env: { SLACK: "" } })).toMatchObject({
    code: 0,
    stdout: "people.ada.notify.0.ntfy: sent\n",
  });
  const { code, stdout } = await made.cli(["notify"]);
  expect([code, stdout]).toEqual([
    1,
    expect.stringMatching(/people.bo.notify.0.slack: 127.0.0.1:\d+ answered 307/),
  ]);
  expect(stdout).not.toContain("made-up-path");
  expect(server.requests.map(({ url }) => url).sort()).toEqual(["/made-up-path", "/ok", "/ok"]);
});

test.each([
  [{ slack: "https://hooks.example/made-up" }, "Read it as a secret"],
  [{ ntfy: "https://me:made-up@ntfy.example/a" }, "holds a login"],
  [{ ntfy: "ntfy.example/a" }, "not an http or https URL"],
  [{ webhook: "https://a.example/" }, "Add its secret"],
  [{ webhook: "https://a.example/", secret: { env: "HOOK_SECRET" } }, "not whsec_"],
  [{ email: "a@example.com" }, "Add `notices.smtp`"],
  [{ email: "a@example.com, b@example.com" }, "one address"],
  [{ ntfy: "https://a.example/a", email: "a@example.com" }, "exactly one"],
  [{}, "exactly one"],
])("the channel %j is refused", async (channel, message) => {
  const error = await project({ notices: { notify: [channel] } })
    .load()
    .catch((thrown) => thrown);
  expect(error.problems).toMatchObject([{ message: expect.stringContaining(message) }]);
});
