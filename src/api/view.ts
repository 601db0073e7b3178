// The host as one caller may see it. Routes get nothing else, so none can read past its caller.
import type { Config } from "../config/config.ts";
import { quote } from "../lib/text.ts";
import { type Reader, readerOf, readsAgent, readsTrigger } from "../people/reader.ts";
import type { Redactor } from "../secrets/redactor.ts";
import type { Sender } from "../sources/peer/chain.ts";
import { readsTurn } from "../store/ops/readable.ts";
import type { Store } from "../store/store.ts";
import { type Verified, verifyOnRequest } from "./checkpoints.ts";
import { type Caller, HttpError, type Site } from "./route.ts";

/** To add an operation here, say in `ownerStore` what an owner gets of it. */
export type CallerStore = Pick<
  Store,
  | "turn"
  | "turnEvent"
  | "turnPage"
  | "marksOf"
  | "entriesOf"
  | "entriesAfter"
  | "entriesBefore"
  | "lastEntryId"
  | "grant"
  | "finding"
  | "findings"
  | "inboxByKind"
  | "pauses"
  | "observations"
  | "deliveryPage"
  | "dailyTotals"
  | "totals"
  | "tasks"
  | "allPosts"
  | "latestSends"
  | "tokens"
  | "cancel"
  | "retry"
  | "dismiss"
  | "approve"
  | "reject"
  | "decideFinding"
  | "pause"
  | "resume"
  | "revokeToken"
  | "closeSession"
>;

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
  const { config, store, vault } = site.host;
  const reader = readerOf(config, person);
  return {
    config,
    store: reader ? ownerStore(store, reader) : store,
    reader,
    redactor: vault.redactor,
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
    if (!(await store.readsTurn({ reader, id }))) throw unknown("turn", "turn", id);
  };
  const grant = async (id: string): Promise<void> => {
    if (!(await store.readsGrant({ reader, id }))) throw unknown("grant", "request", id);
  };
  const finding = async (id: string): Promise<void> => {
    if (!(await store.readsFinding({ reader, id }))) throw unknown("finding", "finding", id);
  };
  const ofAgents = <Row extends { agent: string }>(rows: Row[]): Row[] =>
    rows.filter(({ agent }) => readsAgent(reader, agent));
  const ofTriggers = <Row extends { trigger: string }>(rows: Row[]): Row[] =>
    rows.filter(({ trigger }) => readsTrigger(reader, trigger));

  return {
    turn: (id) => turn(id).then(() => store.turn(id)),
    turnEvent: (args) => turn(args.id).then(() => store.turnEvent(args)),
    turnPage: (args) => store.turnPage({ ...args, reader }),
    marksOf: (turns) => Promise.all(turns.map(({ id }) => turn(id))).then(() => store.marksOf(turns)),
    entriesOf: (args) => turn(args.chain).then(() => store.entriesOf(args)),
    entriesAfter: (args) => store.entriesAfter({ ...args, reader }),
    entriesBefore: (args) => store.entriesBefore({ ...args, reader }),
    lastEntryId: () => store.lastEntryId(),
    grant: (id) => grant(id).then(() => store.grant(id)),
    finding: (id) => finding(id).then(() => store.finding(id)),
    findings: (args) => store.ownFindings({ ...args, reader }),
    inboxByKind: (args) => store.inboxByKind({ ...args, reader }),
    pauses: async () => ofAgents(await store.pauses()),
    observations: async () => ofAgents(await store.observations()),
    deliveryPage: (args) => store.deliveryPage({ ...args, reader }),
    dailyTotals: async (args) => (readsTrigger(reader, args.trigger) ? store.dailyTotals(args) : []),
    async totals() {
      const { ended, open } = await store.totals();
      return { ended: ofTriggers(ended), open: ofTriggers(open), oldestReadyAt: null };
    },
    tasks: ({ limit }) => store.ownTasks({ limit, reader }),
    allPosts: (args) => store.ownPosts({ ...args, reader }),
    async latestSends() {
      const { turns, posts } = await store.latestSends();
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
    cancel: (args) => turn(args.id).then(() => store.cancel(args)),
    retry: (args) => turn(args.id).then(() => store.retry(args)),
    dismiss: (args) => turn(args.id).then(() => store.dismiss(args)),
    approve: (args) => grant(args.id).then(() => store.approve(args)),
    reject: (args) => grant(args.id).then(() => store.reject(args)),
    decideFinding: (args) => finding(args.id).then(() => store.decideFinding(args)),
    pause: (args) => store.pause(args),
    async resume(args) {
      // The store's own refusal lists everyone who is paused.
      if (ofAgents(await store.pauses()).some(({ party }) => party === args.party)) return store.resume(args);
      throw new HttpError(409, "not_paused", `${quote(args.party)} is not paused.`);
    },
    revokeToken: forbidden,
    closeSession: (args) => store.closeSession(args),
  };
}
