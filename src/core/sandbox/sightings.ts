import { type Frame, ProtocolError } from "./wire.ts";

/** In the order of `enum sighting` in `warden/enforce/calls.h`. */
const KINDS = [
  // In a share. `other` is the other party's turn.
  "read",
  "look",
  "absence",
  "lock",
  "pipe",
  /** This turn writes to a file that the other holds open. */
  "held_open",
  // In a share, by this turn alone.
  "write",
  "removal",
  "shared_socket",
  /** `other` is the program. */
  "listen",
  "dial",
  "too_much",
] as const;

/** Something that the kernel saw a turn do. The subject is a path or an address, and is outside text. */
export interface Sighting {
  kind: (typeof KINDS)[number] | "lookup";
  subject: string;
  other: string;
  refused: boolean;
}

export interface Observer {
  /** Present when the turn mounts a watched share. Without it, no file call is stopped. */
  ledger?: { party: string; turn: string; denies: boolean };
  onSighting(sighting: Sighting): void;
}

export function* readSightings(frame: Frame): Generator<Sighting> {
  while (!frame.ended) {
    const kind = KINDS[frame.number()];
    if (!kind) throw new ProtocolError("a sighting is of no known kind");
    yield { kind, subject: frame.text(), other: frame.text(), refused: frame.number() !== 0 };
  }
}

/** The name in a DNS query. */
export function lookupOf(query: Buffer): Sighting {
  const labels: string[] = [];
  for (let at = 12, length; (length = query[at]); at += length + 1)
    labels.push(query.toString("latin1", at + 1, at + 1 + length));
  return { kind: "lookup", subject: labels.join("."), other: "", refused: false };
}
