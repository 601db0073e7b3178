import { readFile } from "node:fs/promises";
import { extname, join } from "node:path";
import { HttpError } from "./site.ts";

const TYPES = new Map([
  [".html", "text/html"],
  [".js", "text/javascript"],
  [".css", "text/css"],
  [".map", "application/json"],
  [".svg", "image/svg+xml"],
  [".png", "image/png"],
  [".ico", "image/x-icon"],
  [".woff2", "font/woff2"],
]);

/** A file of the web app. Any path that names no file is one of its views, and gets index.html. */
export async function appFile(
  folder: string,
  path: string,
): Promise<{ type: string; bytes: Buffer<ArrayBuffer> }> {
  const type = TYPES.get(extname(path));
  // No part starts with a dot and nothing is decoded, so the path cannot leave the folder.
  const name = type === undefined ? "index.html" : /^(\/[\w-][\w.-]*)+$/.exec(path)?.[0];
  const bytes = name === undefined ? undefined : await readFile(join(folder, name)).catch(() => undefined);
  if (bytes) return { type: type ?? "text/html", bytes };
  const message = type ? "Nothing is at this path." : "The console's files are missing. Run `npm run build`.";
  throw new HttpError(404, "not_found", message);
}
