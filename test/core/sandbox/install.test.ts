import { expect, test } from "vitest";
import { findWarden } from "../../../src/lib/install.ts";

test("the warden is picked by architecture, and another one is refused by name", () => {
  expect(findWarden()).toMatch(new RegExp(`/dist/linux-${process.arch}/warden$`));
  expect(() => findWarden("riscv64")).toThrow("runs on x64 and arm64, and this machine is riscv64");
});
