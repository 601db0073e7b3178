// The store holds no secret in the clear, yet an event, a transcript or a message must come out as it went in.
import type { Marks } from "../core/secrets/marks.ts";
import type { Audience } from "../core/types/audience.ts";
import type { Scope } from "../core/types/scope.ts";
import type { ClaimedTurn, Transcript } from "../core/types/turn.ts";
import { chatOps } from "../plugins/chats/omni/sql.ts";
import { taskOps } from "../plugins/tools/peers/answers-sql.ts";
import { sendOps } from "../plugins/tools/peers/sends-sql.ts";
import type { TaskCard } from "../plugins/tools/peers/task.ts";
import type { NamedOperation } from "../store/db.ts";
import type { Store } from "../store/store.ts";
import { deliveryOps } from "./admission/sql.ts";
import { queueOps } from "./queue/sql.ts";
import type { NewTurn } from "./turns/lifecycle.ts";
import { asPassed } from "./turns/lineage.ts";
import { scopeOps } from "./turns/scope-sql.ts";
import { turnOps } from "./turns/sql.ts";
import { transcriptOps } from "./turns/transcripts-sql.ts";

/**
 * Marks outside text on its way into the store, and opens what only turns read. All that people
 * read keeps its marks. The record's entries are redacted for good before they get here.
 */
export function withMarks(store: Store, current: () => Marks): Store {
  const marking = new Map([
    around(deliveryOps.admit, (args) =>
      store.run(deliveryOps.admit, { ...args, turn: markTurn(current(), args.turn) }),
    ),

    around(queueOps.reserveTurn, (args) =>
      store.run(queueOps.reserveTurn, { ...args, turn: markTurn(current(), args.turn) }),
    ),

    around(chatOps.admitChatMessage, (args) => {
      // A chat's address is the source's own word, and the store finds its turns and transcripts by it.
      const { instance, chat } = args;
      const turn = markTurn(current(), args.turn);
      return store.run(chatOps.admitChatMessage, {
        ...args,
        turn: { ...turn, conversation: args.turn.conversation, scope: { ...turn.scope, instance, chat } },
      });
    }),

    around(scopeOps.completeScope, async ({ lease, scope }) => {
      const marks = current();
      const { scope: stored } = await store.run(turnOps.turn, lease.turn);
      const unchanged = Object.entries(stored).filter(([name, value]) => marks.open(value) === scope[name]);
      const marked = { ...mapValues(scope, (value) => marks.mark(value)), ...Object.fromEntries(unchanged) };
      return store.run(scopeOps.completeScope, { lease, scope: marked });
    }),

    around(queueOps.finish, ({ outcome, transcript, ...args }) => {
      const marks = current();
      const { reply } = outcome;
      return store.run(queueOps.finish, {
        ...args,
        // Cut before it is marked, or the cut would tell a peer that the text holds a secret.
        outcome: { ...outcome, reply: marks.mark(reply), passed: marks.mark(asPassed(reply ?? "")) },
        transcript: transcript && mapFiles(transcript, (bytes) => marks.markBytes(bytes)),
      });
    }),

    around(transcriptOps.transcriptOf, async (args) => {
      const transcript = await store.run(transcriptOps.transcriptOf, args);
      return transcript && mapFiles(transcript, (bytes) => current().openBytes(bytes));
    }),

    around(sendOps.send, ({ turns, file, post, task, ...args }) => {
      const marks = current();
      return store.run(sendOps.send, {
        ...args,
        turns: turns.map((turn) => markTurn(marks, turn)),
        file: file && { ...file, name: marks.mark(file.name), content: marks.markBytes(file.content) },
        post: post && { ...post, text: marks.mark(post.text) },
        task: task && { ...task, card: mapCard(task.card, (text) => marks.mark(text)) },
      });
    }),

    around(sendOps.deliveredFile, async (id) => {
      const [file, marks] = [await store.run(sendOps.deliveredFile, id), current()];
      return file && { ...file, name: marks.open(file.name), bytes: marks.openBytes(file.bytes) };
    }),

    around(sendOps.roomPosts, async (args) => {
      const marks = current();
      return (await store.run(sendOps.roomPosts, args)).map((post) => ({
        ...post,
        text: marks.open(post.text),
      }));
    }),

    around(taskOps.tasksOf, async (args) => {
      const marks = current();
      return (await store.run(taskOps.tasksOf, args)).map((card) =>
        mapCard(card, (text) => marks.open(text)),
      );
    }),

    around(taskOps.updateTask, async ({ change, ...args }) => {
      const marks = current();
      const card = await store.run(taskOps.updateTask, {
        ...args,
        change: { ...change, result: marks.mark(change.result) },
      });
      return card.ok ? { ...card, value: mapCard(card.value, (text) => marks.open(text)) } : card;
    }),
  ]);
  const run = (operation: NamedOperation<unknown, unknown>, args?: unknown): Promise<unknown> =>
    marking.get(operation.name)?.(args as never) ?? store.run(operation, args);
  return { ...store, run };
}

function around<Args, Answer>(
  { name }: NamedOperation<Args, Answer>,
  run: (args: NoInfer<Args>) => Promise<NoInfer<Answer>>,
): [string, (args: never) => Promise<unknown>] {
  return [name, run];
}

/** A claimed turn as its event had it. Its conversation and audience are only names, and stay as stored. */
export function openTurn(marks: Marks, { turn, input, lease }: ClaimedTurn): ClaimedTurn {
  return {
    turn: { ...turn, scope: marks.open(turn.scope), origin: marks.open(turn.origin) },
    input: { payload: marks.openJson(input.payload), prompt: marks.open(input.prompt) },
    lease,
  };
}

export function markAudience(marks: Marks, audience: Audience): Audience {
  const { name, chain } = audience;
  return { ...audience, name: marks.markName(name), ...(chain && { chain: markAudience(marks, chain) }) };
}

function markTurn(marks: Marks, turn: NewTurn): NewTurn {
  return {
    ...turn,
    conversation: turn.conversation && marks.markName(turn.conversation),
    audience: markAudience(marks, turn.audience),
    scope: mapValues(turn.scope, (value) => marks.mark(value)),
    origin: { ...marks.mark(turn.origin), source: turn.origin.source },
    payload: marks.markJson(turn.payload),
    prompt: marks.mark(turn.prompt),
  };
}

function mapValues(scope: Scope, change: (value: Scope[string]) => Scope[string]): Scope {
  return Object.fromEntries(Object.entries(scope).map(([name, value]) => [name, change(value)]));
}

function mapCard(card: TaskCard, change: (text: string) => string): TaskCard {
  const { title, text, result } = card;
  return { ...card, title: change(title), text: change(text), result: result && change(result) };
}

function mapFiles(transcript: Transcript, change: (bytes: Uint8Array) => Buffer): Transcript {
  return {
    ...transcript,
    files: transcript.files.map(({ path, bytes }) => ({ path, bytes: change(bytes) })),
  };
}
