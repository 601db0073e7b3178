// Every view has a URL. Links are ordinary links, which this takes over.
import { useEffect, useState } from "preact/hooks";
import { withQuery } from "./api.ts";

export function go(url: string, how: "pushState" | "replaceState" = "pushState"): void {
  history[how](null, "", url);
  dispatchEvent(new PopStateEvent("popstate"));
}

export function setQuery(changes: Record<string, string>): void {
  const query = { ...Object.fromEntries(new URLSearchParams(location.search)), ...changes };
  go(withQuery(location.pathname, query), "replaceState");
}

export const turnPath = (id: string): string => `/turns/${encodeURIComponent(id)}`;
export const inboxPath = (id: string): string => `/inbox/${encodeURIComponent(id)}`;
export const triggerPath = (name: string): string => `/triggers/${encodeURIComponent(name)}`;

function follow(event: MouseEvent): void {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  const href = link?.getAttribute("href");
  const isPlain = !(event.metaKey || event.ctrlKey || event.shiftKey || event.altKey);
  if (!isPlain || !href?.startsWith("/") || href.startsWith("/api/")) return;
  event.preventDefault();
  go(href);
  scrollTo(0, 0);
}

export function useLocation(): URL {
  const [href, setHref] = useState(location.href);
  useEffect(() => {
    const changed = (): void => setHref(location.href);
    addEventListener("popstate", changed);
    addEventListener("click", follow);
    return () => {
      removeEventListener("popstate", changed);
      removeEventListener("click", follow);
    };
  }, []);
  return new URL(href);
}
