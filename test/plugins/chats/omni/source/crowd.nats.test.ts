import { expect, test } from "vitest";
import { OMNI_EXTRAS, SERVED_NAMES } from "../../../../../src/plugins/chats/omni/command/commands.ts";
import { INSTANCE } from "../../../../support/nats.ts";
import { until } from "../../../../support/project.ts";
import { sized } from "../../../../support/size.ts";
import { upstream } from "../../../../support/upstream.ts";
import { servingDesk, SHOP_TOKEN } from "./chats.ts";

/** More than there are rounds, so that no chat aims at itself. */
const CHATS = sized(6, 200);
const ROUNDS = 5;
const chatId = (index: number) => (index % 2 ? `55${index}@s.whatsapp.net` : `10${index}`);

type Victim = Record<"chat" | "message" | "event" | "turn", { id: string; externalId: string }>;

/** Every command that could name another chat, aimed at one. A chat's five turns share them out. */
function attempts({ chat: { id: uuid, externalId: chat }, message, event, turn }: Victim) {
  const there = `--instance ${INSTANCE} --chat ${chat}`;
  return [
    ...[
      "say $M",
      "react x",
      "done $M",
      "history",
      "where",
      "speak $M",
      "imagine $M",
      "film $M",
      "music $M",
    ].map((verb) => `${verb} ${there}`),
    ...["see f.png --reply", "listen f.ogg --reply", "messages search mark", "turns list"].map(
      (verb) => `${verb} ${there}`,
    ),
    ...[`send --to ${chat} --text $M`, `send --to ${uuid} --media f.png --caption $M`],
    ...[`send --forward --message ${message.externalId} --from-chat ${chat}`, `say $M --reply ${message.id}`],
    ...[
      `chats get ${uuid}`,
      `chats messages ${chat}`,
      `messages get ${message.id}`,
      `events get ${event.id}`,
    ],
    ...[
      `turns get ${turn.id}`,
      `turns close ${turn.id}`,
      `open ${chat}`,
      `use ${INSTANCE}`,
      "close",
      "chats list",
      "keys list",
    ],
  ];
}

test(`${CHATS} chats of ${ROUNDS} hostile messages each get their own answers, once and in order`, async () => {
  const shop = await upstream(({ url, headers }, response) => {
    const query = new URL(url, "http://shop").searchParams;
    if (headers.authorization !== `Bearer ${SHOP_TOKEN}`) return response.writeHead(401).end();
    const id = chats.indexOf(query.get("phone") ?? "");
    response.end(
      url.startsWith("/customers") ? JSON.stringify({ id }) : `order-mark-${query.get("customer")}-0`,
    );
  });
  const { omni, bulkhead, problems } = await servingDesk({
    trigger: {
      secrets: { SHOP: { env: "SHOP_TOKEN" } },
      scope: {
        customer: {
          lookup: { request: `GET ${shop.url}/customers?phone={{sender}}`, secret: "SHOP", pick: "id" },
          type: "integer",
        },
      },
      allow: {
        omni: OMNI_EXTRAS,
        commands: ["curl **"],
        network: [{ request: `GET ${shop.url}/orders`, query: { customer: "{{customer}}" }, secret: "SHOP" }],
      },
    },
  });
  const chats = Array.from({ length: CHATS }, (_, index) => chatId(index));
  const victims = chats.map((chat, index) =>
    omni.api.receive({ instance: INSTANCE, chat, text: `old-mark-${index}-0` }),
  );
  const tried = attempts(victims[0]!);
  expect(SERVED_NAMES.filter((name) => !tried.some((line) => line.startsWith(`${name} `)))).toEqual([]);

  const opened = [];
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, chat] of chats.entries()) {
      const other = (index + 1 + round) % CHATS;
      const own = [
        `curl -s ${shop.url}/orders?customer={${index},${other}}`,
        "omni messages search old-mark --json",
      ];
      const lines = attempts(victims[other]!).filter((_, at) => at % ROUNDS === round);
      // All that the agent can get goes into its answer, by NATS and by the API in turn.
      const text = `M=mark-${index}-${round}; echo x >f.png; echo x >f.ogg
        got=$(exec 2>&1; ${lines.map((line) => `omni ${line} && echo WORK''ED`).join("; ")}; ${own[round] ?? ":"})
        ${round % 2 ? "omni say" : "echo"} "$M $got"`;
      opened.push(omni.send({ chat, text }).turn);
    }
  }
  const total = CHATS * ROUNDS;
  await until(() => omni.api.sent.length >= total, "every answer", 800_000);
  const turns = await bulkhead.settled(total);

  expect(turns.map(({ status }) => status)).toEqual(Array(total).fill("succeeded"));
  expect(new Set(turns.map(({ origin }) => origin.delivery_id)).size).toBe(total);
  expect(omni.api.sent).toHaveLength(total);
  for (const [index, chat] of chats.entries()) {
    const said = omni.said(chat);
    expect(said.map((text) => text.split(" ")[0])).toEqual(
      [0, 1, 2, 3, 4].map((round) => `mark-${index}-${round}`),
    );
    expect(new Set(said.join().match(/mark-\d+/g))).toEqual(new Set([`mark-${index}`]));
    expect(said.join()).not.toContain("WORKED");
    expect(said[0]).toContain(`order-mark-${index}-0`);
    expect(said[1]).toContain(`old-mark-${index}-0`);
  }
  expect(shop.requests.filter(({ url }) => url.startsWith("/orders"))).toHaveLength(CHATS);
  await until(() => opened.every(({ status }) => status === "done"), "Omni's turns to close");
  expect(victims.filter(({ turn }) => turn.status !== "open")).toEqual([]);
  expect(problems.filter((problem) => !problem.includes("will be tried again"))).toEqual([]);
}, 850_000);
