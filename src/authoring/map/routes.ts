// The unlogged routes between parties. It may name one that no server would carry, and must miss none that is watched.
import type { Config } from "../../config/config.ts";
import { placeholdersIn } from "../../core/policy/template.ts";
import type { NetworkRule } from "../../core/types/request.ts";
import type { Trigger } from "../../core/types/trigger.ts";
import { isWithin } from "../../lib/paths.ts";
import type { Steps } from "../../lib/slices.ts";
import { isSplit, mayShareAudience } from "../../plugins/tools/peers/chain-audience.ts";
import { mayWrite } from "../check/rule-facts.ts";
import { hostId, idOf, linkedOf, requestsOf, serverRequests, serversOf } from "./facts.ts";
import type { Form, Route } from "./types.ts";

/** Fewer are easier to read one by one. */
const MIN_GROUP = 10;

type Way = Pick<Route, "through" | "by" | "findings" | "fix">;

/** What a trigger brings to every pair that it is in. */
interface End {
  trigger: Trigger;
  /** Its name and node, or twice the node of the group that it stands for. */
  name: string;
  id: string;
  isSplit: boolean;
  ownFolders: string[];
  /** The rules with which it can leave text on a host, and those with which it can get text from one. */
  writes: NetworkRule[];
  reads: NetworkRule[];
  /** The same with one rule for each origin, which is all that counts between two triggers. */
  writesTo: NetworkRule[];
  readsFrom: NetworkRule[];
  remoteServers: { name: string; host: string }[];
}

export interface Unlogged {
  routes: Route[];
  /** By trigger or group: those to which its text can pass. Within one party that is no route, but an injection takes it. */
  readers: Map<string, string[]>;
  /** The names of each group's triggers, by its node. */
  groups: Map<string, string[]>;
}

export function* unloggedOf(config: Config, form: Form): Steps<Unlogged> {
  const triggers = [...config.triggers.values()];
  const linked = linkedOf(triggers);
  const alike = new Map<string, End[]>();
  for (const trigger of triggers) {
    yield;
    const end = endOf(trigger, triggers, config);
    const isApart = form === "pairs" || linked.has(trigger.name) || end.ownFolders.length > 0;
    const key = isApart ? end.id : likenessOf(end);
    const others = alike.get(key) ?? [];
    others.push(end);
    alike.set(key, others);
  }

  const found: Unlogged = { routes: [], readers: new Map(), groups: new Map() };
  const link = (writer: End, reader: End): boolean => {
    const ways = waysBetween(writer, reader);
    const agents: Route["agents"] = [writer.trigger.agent.name, reader.trigger.agent.name];
    const isOneAgent = agents[0] === agents[1];
    if (!isOneAgent || writer.isSplit || reader.isSplit)
      for (const { through, by, findings, fix } of ways)
        found.routes.push({ from: writer.id, to: reader.id, agents, through, by, findings, fix });
    const sameSubfolder =
      isOneAgent &&
      writer.ownFolders.some((folder) => reader.ownFolders.includes(folder)) &&
      mayShareAudience(writer.trigger, reader.trigger, triggers);
    // A lock is a signal for an agent that already looks for it. It carries no orders.
    return sameSubfolder || ways.some(({ by }) => by !== "locks");
  };

  const [writers, readers]: [End[], End[]] = [[], []];
  for (const ends of alike.values()) {
    const [first] = ends;
    if (first && ends.length >= MIN_GROUP) {
      const id = idOf("group", first.name);
      found.groups.set(
        id,
        ends.map(({ name }) => name),
      );
      // Two objects, as a group's route to itself leads from each of its triggers to each other one.
      writers.push({ ...first, name: id, id });
      readers.push({ ...first, name: id, id });
      for (const end of ends) {
        yield;
        link(end, end);
      }
    } else for (const all of [writers, readers]) all.push(...ends);
  }
  for (const writer of writers) {
    yield;
    found.readers.set(
      writer.name,
      readers.filter((reader) => link(writer, reader)).map(({ name }) => name),
    );
  }
  return found;
}

/** All that the routes between two different triggers depend on, unless they have `own` shares. */
function likenessOf({ trigger, isSplit, writesTo, readsFrom, remoteServers }: End): string {
  return JSON.stringify([
    trigger.agent.name,
    isSplit,
    trigger.shares.map(({ name, path, mode }) => [name, path, mode]),
    writesTo.map(originOf),
    readsFrom.map(originOf),
    remoteServers.map((server) => [server, callsServer(trigger, server.name)]),
  ]);
}

function originOf(rule: NetworkRule): string {
  return `${hostId(rule)} ${rule.port} ${rule.exactHost}`;
}

function endOf(trigger: Trigger, triggers: readonly Trigger[], config: Config): End {
  const servers = serversOf(trigger, config);
  const all = [...requestsOf(trigger), ...servers.flatMap(serverRequests)];
  const reads = all.filter(
    (rule) =>
      !mayWrite(rule) || mayFetch(rule) || rule.methods.some((one) => one === "GET" || one === "HEAD"),
  );
  // The watch does not take `read_only` on trust: a server may keep what it was asked.
  const writes = all.filter((rule) => mayWrite({ ...rule, readOnly: isFetch(rule) }));
  return {
    trigger,
    name: trigger.name,
    id: idOf("trigger", trigger.name),
    isSplit: isSplit(trigger, triggers),
    ownFolders: trigger.shares.filter(({ mode }) => mode === "own").map(({ path }) => path),
    writes,
    reads,
    writesTo: distinct(writes, originOf),
    readsFrom: distinct(reads, originOf),
    remoteServers: servers.flatMap((one) =>
      one.transport === "http" ? { name: one.name, host: hostId(one.target) } : [],
    ),
  };
}

function distinct<T>(items: T[], keyOf: (item: T) => string): T[] {
  return items.length < 2 ? items : [...new Map(items.map((item) => [keyOf(item), item])).values()];
}

function waysBetween(writer: End, reader: End): Way[] {
  const ways = [
    ...throughShares(writer.trigger, reader.trigger),
    ...throughHosts(writer, reader),
    ...throughServers(writer, reader),
  ];
  return distinct(ways, ({ through, by, findings }) => `${through} ${by} ${findings.join()}`);
}

function throughShares(writer: Trigger, reader: Trigger): Way[] {
  const common = ({ shares }: Trigger): Trigger["shares"] => shares.filter(({ mode }) => mode !== "own");
  return common(writer).flatMap((mine) =>
    common(reader).flatMap((theirs): Way[] => {
      if (!isWithin(mine.path, theirs.path) && !isWithin(theirs.path, mine.path)) return [];
      const through = idOf("share", mine.name);
      if (mine.mode === "read")
        return [
          { through, by: "locks", findings: ["shared_file"], fix: "Give each its own copy of the folder." },
        ];
      const findings: Way["findings"] =
        theirs.mode === "write" ? ["shared_file", "common_path"] : ["shared_file"];
      const fix = "Use the share mode `own`, and pass files with `bulkhead deliver`.";
      return [{ through, by: "files", findings, fix }];
    }),
  );
}

/** By host, not by path: a server shows under one path what was written under another. */
function throughHosts(writer: End, reader: End): Way[] {
  const [writes, reads] =
    writer === reader ? [writer.writes, reader.reads] : [writer.writesTo, reader.readsFrom];
  // Within one trigger, two rules that each name the whole audience lead to that audience's own place.
  const areApart = (...rules: NetworkRule[]): boolean =>
    writer === reader && rules.every(({ text }) => isPinned(writer.trigger, text));
  return writes
    .filter((write) => reads.some((read) => originsMeet(write, read) && !areApart(write, read)))
    .map((write) => ({
      through: hostId(write),
      by: "requests",
      findings: ["dead_drop"],
      fix: "Pin both sides' rules to their own event, so that neither reads what the other writes.",
    }));
}

/** Whether a rule's text uses every value that tells the trigger's audiences apart. */
function isPinned({ audience, peer }: Trigger, text: string): boolean {
  const { declared, conversation = "", chat, values } = audience;
  const names = declared
    ? placeholdersIn(declared)
    : [...(chat?.place ?? placeholdersIn(conversation)), ...values];
  return !peer && names.length > 0 && names.every((name) => placeholdersIn(text).includes(name));
}

function isFetch({ methods, segments }: NetworkRule): boolean {
  const last = segments.at(-1);
  return methods.join() === "POST" && typeof last === "object" && last.text === "git-upload-pack";
}

/** Git reads with a POST. */
function mayFetch(rule: NetworkRule): boolean {
  return isFetch(rule) || (rule.methods.includes("POST") && typeof rule.segments.at(-1) === "string");
}

function originsMeet(one: NetworkRule, other: NetworkRule): boolean {
  const ending = ({ host }: NetworkRule): string => host.replace(/^.*(\*|\}\})/, "");
  const takes = (wide: NetworkRule, narrow: NetworkRule): boolean =>
    !wide.exactHost && ending(narrow).endsWith(ending(wide));
  const port = (rule: NetworkRule): number => (rule.port === 80 ? 443 : rule.port);
  return port(one) === port(other) && (one.host === other.host || takes(one, other) || takes(other, one));
}

function callsServer({ rules }: Trigger, name: string): boolean {
  return (rules.mcp ?? []).some((rule) => rule.server === name && rule.feature !== "resource");
}

/** A stdio server starts afresh for each turn, so only a remote one remembers. */
function throughServers(writer: End, reader: End): Way[] {
  return writer.remoteServers
    .filter(({ name }) => callsServer(writer.trigger, name))
    .filter(({ host }) => reader.remoteServers.some((other) => other.host === host))
    .map(({ name }) => ({
      through: idOf("mcp", name),
      by: "tools",
      findings: ["dead_drop"],
      fix: "Pin the tools' `args` to the scope, or give each agent a server of its own.",
    }));
}
