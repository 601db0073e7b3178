import type { Veto } from "../../../contracts/forge.ts";
import { READING } from "../../../core/policy/network/request.ts";

/** Gitea ignores N in `issues/N/comments/ID`, so a rule that pins N but not the id pins nothing. */
export const escapesItsIssue: Veto = ({ method, target: { segments } }, rule) => {
  const at = segments.findIndex((_, index) =>
    /^api\/v1\/repos\/[^/]+\/[^/]+\/issues\/[^/]+\/comments\/[^/]/.test(
      segments.slice(index, index + 9).join("/"),
    ),
  );
  if (at === -1 || READING.includes(method)) return undefined;
  return typeof rule.segments[at + 6] === "object" && typeof rule.segments[at + 8] !== "object"
    ? "Gitea finds a comment by its id alone, so this could change one on another issue"
    : undefined;
};
