import type { Forge } from "../../../contracts/forge.ts";
import { GITHUB_FAMILY, pullRequestsWith } from "../github-family.ts";
import { escapesItsIssue } from "./veto.ts";

/** Forgejo's API is the same. */
export const giteaForge: Forge = {
  ...GITHUB_FAMILY,
  apiRoot: (url) => `${url}/api/v1`,
  pageSizeKey: "limit",
  pullRequests: pullRequestsWith({
    pushed: "synchronized",
    remarks: "pulls/{{pr}}/reviews/*/comments",
    firstLine: { new_position: 1 },
    approval: "APPROVED",
    mergeMethod: "POST",
  }),
  veto: escapesItsIssue,
};
