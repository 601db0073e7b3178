import { readFileSync } from "node:fs";
import { codeOf } from "../../lib/errors.ts";
import { isLoopback } from "../../lib/loopback.ts";
import { fail, ok, type Result } from "../../lib/result.ts";

const EXAMPLE = "postgres://USER:PASSWORD@HOST:5432/DATABASE";
const TLS_FILES = { sslrootcert: "ca", sslcert: "cert", sslkey: "key" } as const;
const PARAMETERS = ["host", "sslmode", ...Object.keys(TLS_FILES)];

/** How to reach PostgreSQL. It holds the password. */
export interface Server {
  /** A name, an address, or the folder of a Unix socket. */
  host: string;
  port: number;
  database: string;
  user: string;
  password: string;
  /** PEM texts. Absent for a connection in the clear. */
  tls?: { ca?: string; cert?: string; key?: string };
}

/** No reason quotes the URL. TLS is on unless the server is local, and always verifies the server's name. */
export function parseDatabaseUrl(text: string): Result<Server> {
  const malformed = fail(
    `Write the database's URL like ${EXAMPLE}, with any of @ / ? # % in the password percent-encoded.`,
  );
  if (!/^postgres(ql)?:\/\/[^#]*$/.test(text) || !URL.canParse(text)) return malformed;
  const url = new URL(text);
  const { searchParams: given } = url;
  if ([...given.keys()].some((key) => !PARAMETERS.includes(key)))
    return fail(`The database's URL has a parameter other than ${PARAMETERS.join(", ")}. Remove it.`);
  let parts: string[];
  try {
    parts = [url.hostname, url.pathname.slice(1), url.username, url.password].map(decodeURIComponent);
  } catch {
    return malformed;
  }
  const [name = "", database = "", user = "", password = ""] = parts;
  const host = given.get("host") ?? name.replace(/^\[(.*)\]$/, "$1");
  if (!host || !database || !user || /[@/]/.test(database)) return malformed;
  const server = { host, port: Number(url.port || 5432), database, user, password };

  const files = Object.entries(TLS_FILES).filter(([key]) => given.has(key));
  const mode =
    given.get("sslmode") ??
    ((host.startsWith("/") || isLoopback(host)) && files.length === 0 ? "disable" : "verify-full");
  if (mode === "disable") return ok(server);
  if (mode !== "verify-full" && mode !== "require")
    return fail("Set sslmode to verify-full or disable. The other modes let another server pose as yours.");
  const tls: Server["tls"] = {};
  for (const [key, option] of files) {
    try {
      if (given.get(key) !== "system") tls[option] = readFileSync(given.get(key) ?? "", "utf8");
    } catch (error) {
      return fail(`The file that ${key} names cannot be read (${codeOf(error)}). Give its absolute path.`);
    }
  }
  return ok({ ...server, tls });
}

/** For messages. */
export function describeServer({ host, port, database }: Server): string {
  return `The database "${database}" at ${host}:${port}`;
}
