// The folder of images. Any number of processes may use it at once.
//   names/HASH        what a tag or a path was resolved to
//   roots/HEX/files   an unpacked image, which appears whole and never changes; `env` lies beside it
//   roots/HEX/users/  a file for each process that has loaded it, touched while it is in use
//   drafts/           pulls under way, and what is being removed
import { execFile } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { z } from "zod";
import { SYSTEM_PATH } from "../../../core/sandbox/layout.ts";
import { codeOf } from "../../../lib/errors.ts";
import { randomHex, sha256 } from "../../../lib/ids.ts";
import { parseJson } from "../../../lib/json.ts";
import { isKnownDead, ownIdentity } from "../../../lib/process-identity.ts";
import { DIGEST } from "./reference.ts";

/** How often a user of an image says so. */
export const HOLD_MS = 3_600_000;
/** Longer than a pull may take. A process of another boot or machine can be judged only by time. */
const SILENT_MS = 3 * HOLD_MS;

const resolved = z.object({ digest: z.string().regex(DIGEST) });

export class Shelf {
  constructor(readonly folder: string) {}

  rootOf(digest: string): string {
    return join(this.folder, "roots", digest.slice("sha256:".length));
  }

  has(digest: string): boolean {
    return existsSync(join(this.rootOf(digest), "files"));
  }

  digests(): string[] {
    return namesIn(join(this.folder, "roots"))
      .map((hex) => `sha256:${hex}`)
      .filter((digest) => DIGEST.test(digest));
  }

  /** Throws for a record that is damaged: to resolve the name again could change the image unasked. */
  digestOf(name: string): string | undefined {
    const file = this.#recordOf(name);
    if (!existsSync(file)) return undefined;
    const json = parseJson(readFileSync(file));
    const record = json.ok ? resolved.safeParse(json.value).data : undefined;
    if (!record) throw new Error(`${file} is damaged`);
    return record.digest;
  }

  record(name: string, digest: string): void {
    const file = this.#recordOf(name);
    const draft = `${file}.${randomHex(4)}`;
    mkdirSync(join(this.folder, "names"), { recursive: true, mode: 0o700 });
    writeFileSync(draft, `${JSON.stringify({ name, digest, at: new Date() })}\n`, { flush: true });
    renameSync(draft, file);
  }

  #recordOf(name: string): string {
    return join(this.folder, "names", sha256(name));
  }

  newDraft(): string {
    const draft = join(this.folder, "drafts", `${ownIdentity()}.${randomHex(4)}`);
    mkdirSync(draft, { recursive: true, mode: 0o700 });
    return draft;
  }

  /** `folder` holds `files` and `env`. Where another process was first, it stays where it is. */
  add(digest: string, folder: string): void {
    mkdirSync(join(this.folder, "roots"), { recursive: true, mode: 0o700 });
    mkdirSync(join(folder, "users"));
    try {
      renameSync(folder, this.rootOf(digest));
    } catch (error) {
      if (!this.has(digest)) throw error;
    }
  }

  /** Keeps an image from being pruned while this process lives and says so each hour. False if it is gone. */
  hold(digest: string): boolean {
    try {
      writeFileSync(join(this.rootOf(digest), "users", ownIdentity()), "");
      return true;
    } catch {
      return this.has(digest); // on a full disk, a turn can still run
    }
  }

  lastUsed(digest: string): number {
    const users = join(this.rootOf(digest), "users");
    return Math.max(modified(users), ...namesIn(users).map((name) => modified(join(users, name))));
  }

  isHeld(digest: string): boolean {
    const users = join(this.rootOf(digest), "users");
    return namesIn(users).some((name) => isAtWork(users, name));
  }

  /** Removes what dead pulls left, and the images that are not wanted, not held, and unused for so long. */
  async prune(wanted: readonly (string | undefined)[], unusedMs: number): Promise<string[]> {
    const removed = this.digests().filter(
      (digest) =>
        !wanted.includes(digest) && !this.isHeld(digest) && Date.now() - this.lastUsed(digest) >= unusedMs,
    );
    for (const digest of removed) {
      const draft = this.newDraft();
      // Moved first, so that no process ever finds half of one.
      if (this.has(digest)) renameSync(this.rootOf(digest), join(draft, "old"));
      await removeImageTree(draft);
    }
    for (const digest of this.digests()) {
      const users = join(this.rootOf(digest), "users");
      const names = namesIn(users).filter((name) => !isAtWork(users, name));
      // To remove one makes the image look used, so those of an unwanted image stay.
      if (wanted.includes(digest)) for (const name of names) rmSync(join(users, name), { force: true });
    }
    await this.sweep();
    return removed;
  }

  async sweep(): Promise<void> {
    const drafts = join(this.folder, "drafts");
    for (const name of namesIn(drafts))
      if (!isAtWork(drafts, name)) await removeImageTree(join(drafts, name));
  }
}

/** Of a file that is named after a process. */
function isAtWork(folder: string, name: string): boolean {
  return !isKnownDead(name) && Date.now() - modified(join(folder, name)) < SILENT_MS;
}

/** An image chose the depth and the modes. Neither program follows a link that it finds. */
export async function removeImageTree(folder: string): Promise<void> {
  const options = { env: { PATH: SYSTEM_PATH.join(":") } };
  await promisify(execFile)("sh", ["-c", 'chmod -Rf u+rwX -- "$0"; rm -rf -- "$0"', folder], options);
}

function modified(path: string): number {
  return Math.floor(statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0);
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch (error) {
    if (codeOf(error) === "ENOENT") return [];
    throw error;
  }
}
