// The host as one caller may see it. Routes get nothing else, so none can read past its caller.
import type { Config } from "../../config/config.ts";
import type { Redactor } from "../../core/secrets/redactor.ts";
import { gateOps } from "../../engine/grants/gate-sql.ts";
import { grantOps } from "../../engine/grants/sql.ts";
import { pauseOps } from "../../engine/queue/pauses-sql.ts";
import { recordOps } from "../../engine/record/sql.ts";
import type { Sender } from "../../engine/turns/lineage.ts";
import { turnOps } from "../../engine/turns/sql.ts";
import { timelineOps } from "../../engine/turns/timeline-sql.ts";
import { quote } from "../../lib/text.ts";
import { maskEntry, maskFinding } from "../../oversight/findings/masked.ts";
import { findingOps } from "../../oversight/findings/sql.ts";
import { failureOps } from "../../oversight/inbox/failures-sql.ts";
import { feedOps } from "../../oversight/inbox/feed-sql.ts";
import { inboxOps } from "../../oversight/inbox/sql.ts";
import { pageOps } from "../../oversight/inbox/timeline-sql.ts";
import { ownedOps } from "../../oversight/people/owned-sql.ts";
import { readsTurn } from "../../oversight/people/readable-sql.ts";
import { type Reader, readerOf, readsAgent, readsTrigger } from "../../oversight/people/reader.ts";
import { credentialOps } from "../../oversight/people/sql.ts";
import { roomOps } from "../../plugins/tools/peers/rooms-sql.ts";
import { sendOps } from "../../plugins/tools/peers/sends-sql.ts";
import { taskOps } from "../../plugins/tools/peers/tasks-sql.ts";
import { bind, type Store } from "../../store/store.ts";
import { type Verified, verifyOnRequest } from "./checkpoints.ts";
import { type Caller, HttpError, type Site } from "./site.ts";

/** To add an operation here, say in `ownerStore` what an owner gets of it. */
function wholeStore(store: Store) {
  return {
    turn: bind(store, turnOps.turn),
    turnEvent: bind(store, turnOps.turnEvent),
    turnPage: bind(store, pageOps.turnPage),
    marksOf: bind(store, pageOps.marksOf),
    entriesOf: bind(store, recordOps.entriesOf),
    entriesAfter: bind(store, feedOps.entriesAfter),
    entriesBefore: bind(store, feedOps.entriesBefore),
    lastEntryId: bind(store, feedOps.lastEntryId),
    grant: bind(store, grantOps.grant),
    finding: bind(store, findingOps.finding),
    findings: bind(store, findingOps.findings),
    inboxByKind: bind(store, inboxOps.inboxByKind),
    pauses: bind(store, pauseOps.pauses),
    observations: bind(store, gateOps.observations),
    deliveryPage: bind(store, feedOps.deliveryPage),
    dailyTotals: bind(store, timelineOps.dailyTotals),
    totals: bind(store, timelineOps.totals),
    tasks: bind(store, taskOps.tasks),
    allPosts: bind(store, roomOps.allPosts),
    latestSends: bind(store, sendOps.latestSends),
    tokens: bind(store, credentialOps.tokens),
    cancel: bind(store, turnOps.cancel),
    retry: bind(store, turnOps.retry),
    dismiss: bind(store, failureOps.dismiss),
    approve: bind(store, grantOps.approve),
    reject: bind(store, grantOps.reject),
    decideFinding: bind(store, findingOps.decideFinding),
    pause: bind(store, pauseOps.pause),
    resume: bind(store, pauseOps.resume),
    revokeToken: bind(store, credentialOps.revokeToken),
    closeSession: bind(store, credentialOps.closeSession),
  };
}

export type CallerStore = ReturnType<typeof wholeStore>;

export interface View {
  config: Config;
  store: CallerStore;
  /** Absent for a caller who reads all. */
  reader: Reader | undefined;
  redactor: Redactor;
  hooksUrl: string;
  verify(options: { kept: boolean; signal: AbortSignal }): Promise<Verified>;
}

/** By the config that is in force now. */
export function viewOf(site: Site, { person }: Caller): View {
  const { store } = site;
  const config = site.config();
  const reader = readerOf(config, person);
  return {
    config,
    store: reader ? ownerStore(store, reader) : wholeStore(store),
    reader,
    redactor: site.redactor(),
    hooksUrl: site.urls.hooks,
    verify: reader ? forbidden : (options) => verifyOnRequest(site, options),
  };
}

function forbidden(): Promise<never> {
  return Promise.reject(
    new HttpError(403, "forbidden", "This covers every agent, so an owner may not do it."),
  );
}

/** One answer for what is another's and for what does not exist. */
export function unknown(code: string, what: string, id: string): HttpError {
  return new HttpError(404, `${code}_unknown`, `${quote(id)} is no ${what} that you can read.`);
}

function ownerStore(store: Store, reader: Reader): CallerStore {
  const turn = async (id: string): Promise<void> => {
    if (!(await store.run(ownedOps.readsTurn, { reader, id }))) throw unknown("turn", "turn", id);
  };
  const grant = async (id: string): Promise<void> => {
    if (!(await store.run(ownedOps.readsGrant, { reader, id }))) throw unknown("grant", "request", id);
  };
  const finding = async (id: string): Promise<void> => {
    if (!(await store.run(ownedOps.readsFinding, { reader, id }))) throw unknown("finding", "finding", id);
  };
  const ofAgents = <Row extends { agent: string }>(rows: Row[]): Row[] =>
    rows.filter(({ agent }) => readsAgent(reader, agent));
  const ofTriggers = <Row extends { trigger: string }>(rows: Row[]): Row[] =>
    rows.filter(({ trigger }) => readsTrigger(reader, trigger));

  return {
    turn: (id) => turn(id).then(() => store.run(turnOps.turn, id)),
    turnEvent: (args) => turn(args.id).then(() => store.run(turnOps.turnEvent, args)),
    turnPage: (args) => store.run(pageOps.turnPage, { ...args, reader }),
    marksOf: (turns) =>
      Promise.all(turns.map(({ id }) => turn(id))).then(() => store.run(pageOps.marksOf, turns)),
    async entriesOf(args) {
      await turn(args.chain);
      return (await store.run(recordOps.entriesOf, args)).map((entry) => maskEntry(reader, entry));
    },
    entriesAfter: (args) => store.run(feedOps.entriesAfter, { ...args, reader }),
    entriesBefore: (args) => store.run(feedOps.entriesBefore, { ...args, reader }),
    lastEntryId: () => store.run(feedOps.lastEntryId),
    grant: (id) => grant(id).then(() => store.run(grantOps.grant, id)),
    async finding(id) {
      await finding(id);
      return maskFinding(reader, await store.run(findingOps.finding, id));
    },
    findings: (args) => store.run(ownedOps.ownFindings, { ...args, reader }),
    inboxByKind: (args) => store.run(inboxOps.inboxByKind, { ...args, reader }),
    pauses: async () => ofAgents(await store.run(pauseOps.pauses)),
    observations: async () => ofAgents(await store.run(gateOps.observations)),
    deliveryPage: (args) => store.run(feedOps.deliveryPage, { ...args, reader }),
    dailyTotals: async (args) =>
      readsTrigger(reader, args.trigger) ? store.run(timelineOps.dailyTotals, args) : [],
    async totals() {
      const { ended, open } = await store.run(timelineOps.totals);
      return { ended: ofTriggers(ended), open: ofTriggers(open), oldestReadyAt: null };
    },
    tasks: ({ limit }) => store.run(taskOps.tasks, { limit, reader }),
    allPosts: (args) => store.run(roomOps.allPosts, { ...args, reader }),
    async latestSends() {
      const { turns, posts } = await store.run(sendOps.latestSends);
      const isOwn = (sender: Sender | undefined): boolean =>
        sender !== undefined && readsAgent(reader, sender.agent);
      const senderIn = (origin: string): Sender | undefined =>
        (JSON.parse(origin) as { peer?: { from?: Sender } }).peer?.from;
      return {
        turns: turns.filter((row) => readsTurn(reader, row) || isOwn(senderIn(row.origin))),
        posts: posts.filter(({ sender }) => isOwn(JSON.parse(sender) as Sender)),
      };
    },
    tokens: forbidden,

    // To read is not to decide: a route's `access` has checked that before these are called.
    cancel: (args) => turn(args.id).then(() => store.run(turnOps.cancel, args)),
    retry: (args) => turn(args.id).then(() => store.run(turnOps.retry, args)),
    dismiss: (args) => turn(args.id).then(() => store.run(failureOps.dismiss, args)),
    approve: (args) => grant(args.id).then(() => store.run(grantOps.approve, args)),
    reject: (args) => grant(args.id).then(() => store.run(grantOps.reject, args)),
    decideFinding: (args) => finding(args.id).then(() => store.run(findingOps.decideFinding, args)),
    pause: (args) => store.run(pauseOps.pause, args),
    async resume(args) {
      // The store's own refusal lists everyone who is paused.
      if (ofAgents(await store.run(pauseOps.pauses)).some(({ party }) => party === args.party))
        return store.run(pauseOps.resume, args);
      throw new HttpError(409, "not_paused", `${quote(args.party)} is not paused.`);
    },
    revokeToken: forbidden,
    closeSession: (args) => store.run(credentialOps.closeSession, args),
  };
}
