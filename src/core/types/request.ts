import type { Json } from "../../lib/json.ts";
import type { Rule } from "./rule.ts";
import type { ObjectShape } from "./shape.ts";

export type Scheme = "http" | "https";

export interface Origin {
  scheme: Scheme;
  /** Lower case; an IPv6 address has no brackets. */
  host: string;
  port: number;
}

/** A request's address, in a spelling that every server reads the same way. */
export interface Target extends Origin {
  /** The path and query as they were sent, and as they are passed on. */
  raw: string;
  /** Decoded once. A trailing slash gives an empty last segment. */
  segments: string[];
  query: [key: string, value: string][];
}

/** What a server could read from a request's body. */
export type Body =
  | { kind: "none" }
  /** A type from which servers take no parameters, such as a git pack. */
  | { kind: "opaque"; couldBeJson?: true }
  | { kind: "json"; value: Json; keys: string[] }
  | { kind: "form"; keys: string[] }
  | { kind: "unreadable"; reason: string };

export interface RequestAction {
  kind: "request";
  method: string;
  target: Target;
  headerNames: string[];
  /** Names and values as the agent sent them. They are searched for decoys, and never recorded. */
  headers?: string[];
  body: Body;
  /** For the record. Absent when there is no body, or it is too large to hold. */
  content?: {
    bytes: number;
    sha256: string;
    text?: string;
    type?: string;
    encoding?: string;
    /** What the agent wrote, when the body that leaves is another. */
    written?: string;
  };
  /** For a grant. It has no body when that is too large to hold. */
  sent?: { headers: Record<string, string | string[]>; body?: Buffer };
}

/** `*`, `**`, or one exact segment, decoded. */
export type Segment = "one" | "rest" | { text: string };

export interface RequestPattern extends Origin {
  methods: string[];
  /** Whether the config names this very host. Only then may it be private or loopback. */
  exactHost: boolean;
  segments: Segment[];
}

export interface NetworkRule extends Rule, RequestPattern {
  query?: ObjectShape;
  json?: ObjectShape;
  slashCommands?: boolean;
  markdown?: "inert";
  /** `as` is bearer, basic, token or header:NAME. Without it, git routes get basic and others bearer. */
  secret?: { name: string; as?: string };
}
