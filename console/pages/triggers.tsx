import { END_STATUSES } from "../../src/core/types/turn.ts";
import { inert } from "../../src/lib/text.ts";
import { type Answer, call, withQuery } from "../lib/api.ts";
import { capital, dollars, plural } from "../lib/format.ts";
import { onKinds } from "../lib/live.ts";
import { useLoad, usePaged } from "../lib/load.ts";
import { triggerPath, turnPath } from "../lib/router.ts";
import { Chart } from "../parts/chart.tsx";
import { Icon } from "../parts/icon.tsx";
import { Await, Badge, Empty, Header, May, More, Panel, Status } from "../parts/page.tsx";
import { Prose, Snippet, When } from "../parts/text.tsx";

type Trigger = Answer<"trigger">;

export function TriggersPage() {
  const triggers = useLoad("triggers", () => call("triggers"), onKinds("reload"));
  return (
    <>
      <Header title="Triggers" about="What starts turns, and what each may do." />
      <Await loaded={triggers}>
        {({ items }) =>
          items.length === 0 ? (
            <Empty icon="bolt" title="No triggers yet">
              <p>
                Add one under <code>triggers</code> in the config, and reload the host.
              </p>
            </Empty>
          ) : (
            <ul class="card rows">
              {items.map((trigger) => (
                <li key={trigger.name}>
                  <a class="row trigger-row" href={triggerPath(trigger.name)} data-row>
                    <span class="emblem info">
                      <Icon name="bolt" />
                    </span>
                    <span class="row-main">
                      <span class="inline">
                        <strong>{trigger.name}</strong>
                        <Marks trigger={trigger} />
                      </span>
                      <span class="soft">{gist(trigger)}</span>
                    </span>
                    <Icon name="arrow" />
                  </a>
                </li>
              ))}
            </ul>
          )
        }
      </Await>
    </>
  );
}

function Marks({ trigger: { webhook, chats, peer, source: key, dry_run: isDry } }: { trigger: Trigger }) {
  const source = webhook
    ? `${webhook.scheme} webhook`
    : chats
      ? "chats"
      : peer
        ? "other agents"
        : (key ?? "terminal");
  return (
    <>
      <span class="chip">{source}</span>
      {isDry && <Badge tone="info">Dry run</Badge>}
    </>
  );
}

const NOUNS = /tools|programs|requests|MCP calls|commands|messages|rooms|shares|ports/;

function gist({ agent, may }: Trigger): string {
  if (may.length === 0) return `${agent} may only read its prompt and reply`;
  const nouns = may.map(({ title }) => NOUNS.exec(title)?.[0] ?? title);
  return `${agent}, with rules for ${new Intl.ListFormat("en-GB").format(nouns)}`;
}

export function TriggerPage({ name }: { name: string }) {
  const params = { name };
  const loaded = useLoad(name, () => call("trigger", { params }), onKinds("reload"));
  const days = useLoad(name, () => call("daily", { params }), onKinds(...END_STATUSES)).value?.items;
  const series = (key: "turns" | "refusals" | "spend") =>
    (days ?? []).map((one) => ({ day: one.day, value: one[key] }));
  return (
    <>
      <Header
        title={inert(name)}
        beside={loaded.value && <Marks trigger={loaded.value} />}
        about={loaded.value && `Runs the agent ${loaded.value.agent}.`}
        back={["/triggers", "Triggers"]}
      >
        <a class="button" href={withQuery("/turns", { trigger: name })}>
          See its turns
        </a>
      </Header>
      <Await loaded={loaded}>
        {(trigger) => (
          <>
            {days && (
              <div class="charts">
                <Chart title="Turns" tone="info" days={series("turns")} />
                <Chart title="Refusals" tone="bad" days={series("refusals")} />
                <Chart title="Spend" tone="good" days={series("spend")} format={dollars} />
              </div>
            )}
            <div class="columns even">
              <Panel title="A turn may">
                <May may={trigger.may} />
                <Bindings trigger={trigger} />
              </Panel>
              <Sending trigger={trigger} />
            </div>
            {trigger.source && !trigger.peer && <Deliveries trigger={name} />}
          </>
        )}
      </Await>
    </>
  );
}

function Bindings({ trigger: { scope, secrets } }: { trigger: Trigger }) {
  return (
    <div class="may">
      {scope.length > 0 && (
        <div>
          <h3>Scope, taken from each event</h3>
          <ul>
            {scope.map(({ name, from, type, optional }) => (
              <li>
                <Prose text={`\`${name}\` from \`${from}\` (${type}${optional ? ", optional" : ""})`} />
              </li>
            ))}
          </ul>
        </div>
      )}
      {secrets.length > 0 && (
        <div>
          <h3>Secrets</h3>
          <ul>
            {secrets.map(({ name, exposed }) => (
              <li>
                <code>{name}</code>{" "}
                <Badge tone={exposed ? "warn" : "good"}>
                  {exposed ? "The agent sees it" : "The agent gets a decoy"}
                </Badge>
              </li>
            ))}
          </ul>
        </div>
      )}
    </div>
  );
}

function Sending({ trigger: { name, webhook, chats, peer, starts } }: { trigger: Trigger }) {
  if (!webhook)
    return (
      <Panel title="Start a turn">
        {chats && <p>Each chat message starts a turn.</p>}
        {starts && !chats && !peer && <p>It runs {starts}.</p>}
        {peer && (
          <ul class="stack">
            {peer.from.map((sender) => (
              <li>
                A message, task or file from <a href={triggerPath(sender)}>{sender}</a> starts a turn.
              </li>
            ))}
            {peer.rooms.map((room) => (
              <li>
                A post in the room <code>{room}</code> starts a turn.
              </li>
            ))}
          </ul>
        )}
        <p class="soft">To try it from a terminal:</p>
        <Snippet name="the command" text={`bulkhead run ${name} --payload event.json`} />
      </Panel>
    );
  return (
    <Panel title="Send it an event" aside={<span class="chip">{webhook.scheme} signature</span>}>
      <Snippet name="the URL" text={webhook.url} />
      {webhook.send && <h3>With Bulkhead</h3>}
      {webhook.send && <Snippet name="the command" text={webhook.send} />}
      {webhook.curl && <h3>With curl</h3>}
      {webhook.curl && <Snippet name="the curl command" text={webhook.curl} />}
    </Panel>
  );
}

function Deliveries({ trigger }: { trigger: string }) {
  const paged = usePaged(
    trigger,
    (page) => call("deliveries", { query: { trigger, ...page } }),
    onKinds("admitted", "delivery"),
  );
  const refresh = (
    <button class="link small" onClick={paged.reload}>
      Refresh
    </button>
  );
  return (
    <Panel title="Recent deliveries" aside={refresh}>
      <Await loaded={paged}>
        {({ items }) =>
          items.length === 0 ? (
            <p class="soft">Nothing has arrived yet. Send it an event, as shown above.</p>
          ) : (
            <ol class="rows flush">
              {items.map(({ status, reason, turn, count, delivery_id: id, last_at: at }) => (
                <li class="row turn-row">
                  <Status status={status} />
                  <span class="row-main">
                    <span>
                      {reason && `${capital(inert(reason))} `}
                      {turn && (
                        <a href={turnPath(turn)}>
                          {status === "duplicate" ? "A repeat of this turn" : "See the turn"}
                        </a>
                      )}
                    </span>
                    {id && <span class="soft small one-line">Delivery {inert(id)}</span>}
                  </span>
                  <span class="row-end">
                    <When time={at} />
                    {count > 1 && <span>{plural(count, "time")}</span>}
                  </span>
                </li>
              ))}
            </ol>
          )
        }
      </Await>
      <More paged={paged} />
    </Panel>
  );
}
