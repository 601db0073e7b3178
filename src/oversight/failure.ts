import type { EndStatus, Turn } from "../core/types/turn.ts";

/** Whoever runs a turn in the foreground sees it fail. A retry of it, and a reply to it, keep its source. */
export function failedUnseen({ origin }: Turn, status: EndStatus): boolean {
  const isForeground = origin.source === "run" && origin.retry_of === undefined && origin.peer === undefined;
  return (status === "failed" || status === "interrupted") && !isForeground;
}
