import type { Post } from "../../contracts/forge.ts";

export function commentPost(route: string): Post {
  return {
    route,
    json: { body: "*" },
    max: 3,
    purpose: "To post a comment",
    example: { body: "Your text, in Markdown." },
  };
}

export function statusPost(nameKey: string, name: string, states: [string, ...string[]]): Post {
  return {
    route: "statuses/{{sha}}",
    json: { state: states, [nameKey]: name, description: "*" },
    max: 3,
    purpose: `To set the commit's status (${states.join(", ")})`,
    example: { state: states[0], [nameKey]: name, description: "One short line." },
  };
}
