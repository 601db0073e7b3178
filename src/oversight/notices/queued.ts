/** The outbox's kinds: a notice as its cause left it, and one that is addressed to a channel. */
export const RAISED = "notice";
export const ADDRESSED = "notice-out";

/** A notice that has waited this long, for a host or for its channel, is given up. */
export const KEEP_MS = 24 * 3_600_000;
