// One pull, from a name to an image on the shelf.
import { chownSync, lstatSync, mkdirSync, readdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import type { Loaded } from "../../../config/load.ts";
import { BulkheadError, messageOf } from "../../../lib/errors.ts";
import { parseJson } from "../../../lib/json.ts";
import { clip, inertLine, quote } from "../../../lib/text.ts";
import { formatSize } from "../../../lib/units.ts";
import type { ProvideIo } from "../../io.ts";
import type { Image } from "./config.ts";
import { fetchImage, LAYOUT, type Pull } from "./fetch.ts";
import { removeImageTree, Shelf } from "./shelf.ts";
import { inWorkshop, watchPull } from "./workshop.ts";

const MAX_ENV_BYTES = 2 ** 16;
const PROGRESS_MS = 2000;

const settingsSchema = z.object({
  os: z.string(),
  architecture: z.string(),
  config: z.object({ Env: z.array(z.string().regex(/^[^\0]*$/)).nullish() }).nullish(),
  rootfs: z.object({ diff_ids: z.array(z.string()).nullish() }),
});

// A pipe would carry messages between turns, even on a read-only mount. All that is left can be read by
// any `sandbox.uid`, and gives nobody on the host another's rights.
const DISARM =
  "[ -d files -a ! -L files ] && chmod -R u+rwX,go+rX,go-w,a-st files && find files ! -type f ! -type d ! -type l -delete && sync -f files";

/** Resolves to the digest. Without one, the image's name is resolved, and recorded once the image is whole. */
export async function pullImage(
  loaded: Loaded,
  io: ProvideIo,
  image: Image,
  wanted: string | undefined,
): Promise<string> {
  const shelf = new Shelf(loaded.config.images);
  const name = inertLine(image.name);
  io.say(`Pulling ${name}`);
  let draft: string | undefined;
  try {
    await shelf.sweep();
    draft = shelf.newDraft();
    const digest = await pullInto(draft, shelf, { loaded, io, image, digest: wanted });
    if (wanted === undefined) shelf.record(image.name, digest);
    io.say(`${name} is ready${name.endsWith(digest) ? "" : `, as ${digest}`}`);
    return digest;
  } catch (error) {
    const cause = inertLine(clip(loaded.vault.redactor.text(messageOf(error)), 1000)).replace(/\.$/, "");
    throw new BulkheadError("image_pull_failed", `The image ${name} could not be pulled: ${cause}.`);
  } finally {
    if (draft !== undefined) await removeImageTree(draft);
  }
}

async function pullInto(
  draft: string,
  shelf: Shelf,
  asked: Pick<Pull, "loaded" | "io" | "image" | "digest">,
): Promise<string> {
  const { io } = asked;
  const launcher = io.launcher();
  const [folder, ready] = [join(draft, "work"), join(draft, "ready")];
  for (const made of [folder, ready]) mkdirSync(made, { mode: 0o700 });
  if (launcher.uid !== undefined) chownSync(folder, launcher.uid, launcher.uid);

  const { signal, look, end } = watchPull(draft);
  try {
    const progress = setInterval(() => io.say(`  fetched ${formatSize(bytesFetched(folder))}`), PROGRESS_MS);
    const fetching = fetchImage({ ...asked, has: (one) => shelf.hold(one), folder, signal });
    const { digest, settings } = await fetching.finally(() => clearInterval(progress));
    if (!settings) return digest;

    const { env, layers } = readSettings(settings);
    let layer = 0;
    await inWorkshop({ launcher, folder, tool: "umoci", signal }, async (run) => {
      await run(
        ["umoci", "--log=info", "raw", "unpack", "--rootless", "--image", LAYOUT, "files"],
        (line) => {
          if (line.includes("unpack layer:") && layer < layers)
            io.say(`  unpacking layer ${++layer} of ${layers}`);
        },
      );
      await run(["sh", "-c", DISARM]);
    });
    look();
    renameSync(join(folder, "files"), join(ready, "files"));
    writeFileSync(join(ready, "env"), env, { flush: true });
    shelf.add(digest, ready);
    shelf.hold(digest);
    return digest;
  } finally {
    end();
  }
}

function readSettings(bytes: Buffer): { env: string; layers: number } {
  const json = parseJson(bytes);
  const settings = json.ok ? settingsSchema.safeParse(json.value).data : undefined;
  if (!settings) throw new Error("its configuration is not that of a container image");
  const [its, ours] = [
    `${settings.os}/${settings.architecture}`,
    `linux/${process.arch.replace("x64", "amd64")}`,
  ];
  if (its !== ours) throw new Error(`it is built for ${quote(its)}. Use one for ${ours}`);
  const env = (settings.config?.Env ?? []).join("\0");
  if (Buffer.byteLength(env) > MAX_ENV_BYTES)
    throw new Error(`its variables are over ${formatSize(MAX_ENV_BYTES)}`);
  return { env, layers: settings.rootfs.diff_ids?.length ?? 0 };
}

/** Skopeo writes a layer at the top of the layout, and moves it when it is whole. */
function bytesFetched(work: string): number {
  const sizeIn = (folder: string): number => {
    try {
      const path = join(work, folder);
      return readdirSync(path).reduce((sum, name) => sum + lstatSync(join(path, name)).size, 0);
    } catch {
      return 0; // not made yet
    }
  };
  return sizeIn("layout") + sizeIn("layout/blobs/sha256");
}
