import { expect, test } from "vitest";
import { readSecret, type SecretSource } from "../../src/config/secret-sources.ts";
import { project } from "../support/project.ts";

const sh = (script: string): SecretSource => ({
  kind: "command",
  argv: ["/bin/sh", "-c", script],
  folder: "/",
});

test.each([
  ["a trailing newline", Buffer.from("made-up\r\n")],
  ["a byte order mark", Buffer.from("\ufeffmade-up")],
  ["UTF-16", Buffer.from("\ufeffmade-up\r\n", "utf16le")],
])("a file with %s gives the value alone", async (_, bytes) => {
  const path = project({}).write("secret", bytes);
  expect(await readSecret({ kind: "file", path }, {})).toEqual({ ok: true, value: "made-up" });
});

test.each<[SecretSource, string]>([
  [{ kind: "env", variable: "UNSET" }, "is not set"],
  [{ kind: "env", variable: "constructor" }, "is not set"],
  [{ kind: "env", variable: "BLANK" }, "is empty"],
  [{ kind: "file", path: "/nonexistent/secret" }, "does not exist"],
  [{ kind: "file", path: "/" }, "cannot be read"],
  [{ kind: "file", path: "/dev/zero" }, "over 64 KiB"],
  [{ kind: "command", argv: ["/nonexistent/op"], folder: "/" }, "was not found"],
  [sh("echo $VALUE; echo $VALUE >&2; exit 4"), "exited with 4"],
  [sh("read nothing; true"), "is empty"],
  [sh("while echo $VALUE; do :; done"), "printed over 64 KiB"],
])("%j fails with its cause, and quotes no value", async (source, cause) => {
  const result = await readSecret(source, { BLANK: " \n", VALUE: "made-up" });
  expect(result).toEqual({ ok: false, reason: expect.stringContaining(cause) });
  expect(JSON.stringify(result)).not.toContain("made-up");
});
