/** The repository that a text is posted to. */
export interface Home {
  /** Its front page, with no slash at the end. */
  url: string;
  /** The pull request or issue that the text is posted on. */
  number?: string;
}

/** GitHub's API, GitHub Enterprise's and Gitea's, and GitLab's. Each gives the site, the repository and the rest. */
const API_ROUTES = [
  /^(https:\/\/api\.(?:github\.com|[\w-]+\.ghe\.com))\/repos\/([^/]+\/[^/]+)\/(.*)/,
  /^(.+?)\/api\/v[13]\/repos\/([^/]+\/[^/]+)\/(.*)/,
  /^(.+?)\/api\/v4\/projects\/([^/]+%2f[^/]+)\/(.*)/i,
];

/** Undefined for a request that names no repository. Then no link is kept. */
export function homeOf(requestUrl: string): Home | undefined {
  const [address = ""] = requestUrl.split("?", 1);
  const at = API_ROUTES.findIndex((route) => route.test(address));
  const [, site, repo, rest] = API_ROUTES[at]?.exec(address) ?? [];
  if (site === undefined || repo === undefined || rest === undefined) return undefined;
  return {
    url: `${at === 0 ? site.replace("//api.", "//") : site}/${repo.replace(/%2f/gi, "/")}`,
    number: /^(?:issues|pulls|merge_requests)\/(\d+)(?:\/|$)/.exec(rest)?.[1],
  };
}

const CODE_PAGE = /^(\/(-\/)?(src|blob|tree|blame|commits?|compare)\/[\w.~@+%/-]+)?$/;
const THREAD_PAGE = /^\/(?:-\/)?(?:issues|pulls?|merge_requests)\/(\d+)(\/(files|diffs|commits))?$/;
const FRAGMENT = /^(L\d+(-L?\d+)?|(issuecomment-|discussion_r|note_)\d+|diff-[\da-f]+([LR]\d+)?)?$/;
/** A browser or a proxy would resolve these, and so leave the repository. */
const CLIMBS = /\/\.\.?(\/|$)|%(2e|2f|5c|25)/i;

/**
 * Whether a link may stay. The forge's host is not enough: its login and OAuth pages redirect, and so
 * do the wiki and the issues of a repository that the attacker owns. A link to another issue is a
 * reference, which can close it.
 */
export function leadsHome(url: string, home: Home | undefined): boolean {
  if (!home || !url.startsWith(home.url)) return false;
  const [path = "", fragment = "", ...more] = url.slice(home.url.length).split("#", 3);
  if (more.length > 0 || !FRAGMENT.test(fragment) || CLIMBS.test(path)) return false;
  return CODE_PAGE.test(path) || (home.number !== undefined && THREAD_PAGE.exec(path)?.[1] === home.number);
}
