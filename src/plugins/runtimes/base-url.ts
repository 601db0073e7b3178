/** For clients that add no version of their own. A URL with a path is taken to be whole. */
export function versioned(url: string): string {
  return /^\w+:\/\/[^/]+$/.test(url) ? `${url}/v1` : url;
}
