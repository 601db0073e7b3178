import { EMPTY_HEAD, type Head, HOST_CHAIN, linkProblem, readEntry, type StoredEntry } from "./chain.ts";
import type { Store } from "./store.ts";

const PAGE = 2000;
const MAX_PROBLEMS = 100;

export interface Verification {
  ok: boolean;
  chains: number;
  entries: number;
  /** The host chain's last hash. Keep it elsewhere: it vouches for every turn that had ended. */
  head: string;
  problems: { chain: string; problem: string }[];
}

/** Walks the whole record, a page at a time. It is safe while hosts are writing. */
export async function verifyRecord(store: Store, expectedHead?: string): Promise<Verification> {
  const result: Verification = { ok: true, chains: 0, entries: 0, head: "", problems: [] };
  const report = (chain: string, problem: string): void => {
    result.ok = false;
    if (result.problems.length < MAX_PROBLEMS) result.problems.push({ chain, problem });
  };
  let sawExpected = expectedHead === undefined;
  let [chain, head] = ["", EMPTY_HEAD];

  for (
    let page;
    (page = await store.storedEntries({ after: { chain, seq: head.seq }, limit: PAGE })).length > 0;
  ) {
    const checkpoints: (Head & { chain: string })[] = [];
    for (const entry of page) {
      if (entry.chain !== chain) [chain, head, result.chains] = [entry.chain, EMPTY_HEAD, result.chains + 1];
      const problem = linkProblem(head, entry);
      if (problem !== undefined) report(chain, problem);
      else if (chain === HOST_CHAIN && entry.kind === "checkpoint") checkpoints.push(checkpointIn(entry));
      head = entry;
      result.entries++;
      if (chain !== HOST_CHAIN) continue;
      result.head = entry.hash;
      sawExpected ||= entry.hash === expectedHead;
    }
    for (const missed of await store.unmatchedCheckpoints(checkpoints)) {
      report(
        missed.chain,
        `entry ${missed.seq} is missing, or is not the one that the host chain vouches for`,
      );
    }
  }
  for (const turn of await store.turnsOutOfStep({ limit: MAX_PROBLEMS })) report(turn.id, turn.problem);
  if (!sawExpected) report(HOST_CHAIN, "it does not hold the expected head, so it was cut or rewritten");
  return result;
}

function checkpointIn(entry: StoredEntry): Head & { chain: string } {
  const { chain, seq, hash } = readEntry(entry).data;
  return {
    chain: typeof chain === "string" ? chain : "",
    seq: Number(seq),
    hash: typeof hash === "string" ? hash : "",
  };
}
