// Compiles the warden into dist/linux-ARCH/warden. It is static, so it needs nothing where it is installed.
import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, readdirSync, renameSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { root } from "./setup.js";

/** By Node's name for each architecture that the warden supports. */
export const CROSS_COMPILERS = { x64: "x86_64-linux-gnu-gcc", arm64: "aarch64-linux-gnu-gcc" };

const FLAGS = "-std=gnu11 -O2 -Wall -Wextra -Werror -fstack-protector-strong -static-pie -fPIE -s".split(" ");

const modified = (file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;

/** Does nothing when the binary is newer than its sources. */
export function buildWarden(arch) {
  const target = join(root, "dist", `linux-${arch}`, "warden");
  const files = readdirSync(join(root, "warden")).map((name) => join("warden", name));
  if (files.every((file) => modified(join(root, file)) < modified(target))) return;

  mkdirSync(dirname(target), { recursive: true });
  const compiler = arch === process.arch ? (process.env.CC ?? "cc") : CROSS_COMPILERS[arch];
  const sources = files.filter((file) => file.endsWith(".c"));
  execFileSync(compiler, [...FLAGS, "-o", `${target}.new`, ...sources], { cwd: root, stdio: "inherit" });
  // When the host is root, turns run as another user, who must be able to start it.
  chmodSync(`${target}.new`, 0o755);
  renameSync(`${target}.new`, target);
}
