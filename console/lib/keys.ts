import { go } from "./router.ts";

export const SECTIONS = [
  { path: "/inbox", title: "Needs you", icon: "inbox", key: "n" },
  { path: "/turns", title: "Timeline", icon: "pulse", key: "t" },
  { path: "/triggers", title: "Triggers", icon: "bolt", key: "r" },
  { path: "/agents", title: "Agents", icon: "nodes", key: "a" },
  { path: "/map", title: "Map", icon: "map", key: "m" },
  { path: "/audit", title: "Audit", icon: "scroll", key: "u" },
] as const;

function step(by: number): void {
  const rows = [...document.querySelectorAll<HTMLElement>("[data-row]")];
  const at = rows.findIndex((row) => row.contains(document.activeElement));
  rows[Math.max(0, at + by)]?.focus();
}

/** No shortcut decides anything: they only move. */
export function listenForKeys(showHelp: () => void): () => void {
  let before = "";
  const pressed = (event: KeyboardEvent): void => {
    const { key, target } = event;
    if (event.metaKey || event.ctrlKey || event.altKey) return;
    if (target instanceof Element && target.closest("input, select, textarea, dialog")) return;
    const section = before === "g" ? SECTIONS.find((one) => one.key === key) : undefined;
    before = key;
    if (section) go(section.path);
    else if (key === "j" || key === "k") step(key === "j" ? 1 : -1);
    else if (key === "/") document.querySelector<HTMLElement>("input[type=search]")?.focus();
    else if (key === "?") showHelp();
    else return;
    event.preventDefault();
  };
  addEventListener("keydown", pressed);
  return () => removeEventListener("keydown", pressed);
}
