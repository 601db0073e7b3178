// What a turn downloaded, and which paths in a share say no more than a download does.
import { createHash } from "node:crypto";
import type { BodyTap, DownloadObserver, Fetch } from "../../../core/egress/tap.ts";
import { authorityOf } from "../../../core/policy/network/target.ts";
import type { Target } from "../../../core/types/request.ts";

export const MAX_DOWNLOADS = 10_000;
export const MAX_DOWNLOAD_BYTES = 256 * 2 ** 20;
/** What the warden reads at the end of one turn. */
export const MAX_VERIFIED_BYTES = 2 ** 30;

/** Only archives: a program loads a file such as AGENTS.md or a hook by its name, unasked. */
const PACKAGE_FILE =
  /^\w[\w.+~-]*\.(tgz|tar(\.(gz|xz|bz2|zst))?|zip|whl|crate|gem|jar|deb|rpm|apk|conda|nupkg)$/;

export interface Download {
  target: Target;
  size: number;
  sha256: string;
  sha512: string;
}

/** A file that its path says is a download. The warden has yet to look at it. */
export interface Entry {
  path: string;
  /** How many of the path's last names follow from the download. */
  names: number;
  download: Download;
}

export class Downloads implements DownloadObserver {
  readonly #noted: Download[] = [];
  /** Hosts that may now serve the turn's own words. */
  readonly #writtenTo = new Set<string>();

  /** Call it before each request is sent. */
  tap({ method, target, hasBody, hasSecret }: Fetch): BodyTap | undefined {
    if (hasBody || (method !== "GET" && method !== "HEAD")) this.#writtenTo.add(authorityOf(target));
    if (method !== "GET" || hasSecret || target.raw.includes("?")) return undefined;
    const hashes = [createHash("sha256"), createHash("sha512")] as const;
    let size = 0;
    return {
      push(chunk) {
        size += chunk.length;
        if (size <= MAX_DOWNLOAD_BYTES) for (const hash of hashes) hash.update(chunk);
      },
      end: () => {
        if (size > MAX_DOWNLOAD_BYTES || this.#noted.length === MAX_DOWNLOADS) return;
        this.#noted.push({ target, size, sha256: hashes[0].digest("hex"), sha512: hashes[1].digest("hex") });
      },
    };
  }

  get usable(): Download[] {
    return this.#noted.filter(({ target }) => !this.#writtenTo.has(authorityOf(target)));
  }
}

/** The ends of the paths at which a cache may keep a download, longest first. */
function layoutsOf(download: Download): string[] {
  const name = download.target.segments.at(-1) ?? "";
  const byDigest = (["sha256", "sha512"] as const).flatMap((algorithm) => {
    const hex = download[algorithm];
    const sliced = `${algorithm}/${hex.slice(0, 2)}/${hex.slice(2, 4)}/${hex.slice(4)}`;
    return [`content-v2/${sliced}`, sliced, `blobs/${algorithm}/${hex}`, `${algorithm}/${hex}`, hex];
  });
  return PACKAGE_FILE.test(name) ? [...byDigest, name] : byDigest;
}

/** Each download stands for one file at most, since a pattern of copies could spell anything. */
export function entriesAmong(written: Iterable<string>, downloads: readonly Download[]): Entry[] {
  const byLayout = new Map(downloads.flatMap((one) => layoutsOf(one).map((end) => [end, one] as const)));
  const entries = new Map<string, Entry>();
  let room = MAX_VERIFIED_BYTES;
  for (const path of written) {
    const inShare = path.split("/").slice(3);
    const endOf = (names: number) => byLayout.get(inShare.slice(-names).join("/"));
    const names = [5, 4, 3, 2, 1].find((count) => count <= inShare.length && endOf(count));
    const download = names && endOf(names);
    if (!download || entries.has(download.sha256) || download.size > room) continue;
    room -= download.size;
    entries.set(download.sha256, { path, names, download });
  }
  return [...entries.values()];
}
