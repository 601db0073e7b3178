// The store holds no secret in the clear, yet an event, a transcript or a message must come out as it went in.
import type { Audience } from "../audience/audience.ts";
import type { Scope } from "../policy/scope.ts";
import type { Marks } from "../secrets/marks.ts";
import { asPassed } from "../sources/peer/chain.ts";
import type { TaskCard } from "../sources/peer/task.ts";
import type { NewTurn } from "../store/ops/lifecycle.ts";
import type { Transcript } from "../store/ops/transcripts.ts";
import type { Store } from "../store/store.ts";
import type { ClaimedTurn } from "./turn.ts";

/**
 * Marks outside text on its way into the store, and opens what only turns read. All that people
 * read keeps its marks. The record's entries are redacted for good before they get here.
 */
export function withMarks(store: Store, current: () => Marks): Store {
  const marking: Partial<Store> = {
    admit: (args) => store.admit({ ...args, turn: markTurn(current(), args.turn) }),

    reserveTurn: (args) => store.reserveTurn({ ...args, turn: markTurn(current(), args.turn) }),

    admitChatMessage(args) {
      // A chat's address is the source's own word, and the store finds its turns and transcripts by it.
      const { instance, chat } = args;
      const turn = markTurn(current(), args.turn);
      return store.admitChatMessage({
        ...args,
        turn: { ...turn, conversation: args.turn.conversation, scope: { ...turn.scope, instance, chat } },
      });
    },

    async completeScope({ lease, scope }) {
      const marks = current();
      const { scope: stored } = await store.turn(lease.turn);
      const unchanged = Object.entries(stored).filter(([name, value]) => marks.open(value) === scope[name]);
      const marked = { ...mapValues(scope, (value) => marks.mark(value)), ...Object.fromEntries(unchanged) };
      return store.completeScope({ lease, scope: marked });
    },

    finish({ outcome, transcript, ...args }) {
      const marks = current();
      const { reply } = outcome;
      return store.finish({
        ...args,
        // Cut before it is marked, or the cut would tell a peer that the text holds a secret.
        outcome: { ...outcome, reply: marks.mark(reply), passed: marks.mark(asPassed(reply ?? "")) },
        transcript: transcript && mapFiles(transcript, (bytes) => marks.markBytes(bytes)),
      });
    },

    async transcriptOf(args) {
      const transcript = await store.transcriptOf(args);
      return transcript && mapFiles(transcript, (bytes) => current().openBytes(bytes));
    },

    send({ turns, file, post, task, ...args }) {
      const marks = current();
      return store.send({
        ...args,
        turns: turns.map((turn) => markTurn(marks, turn)),
        file: file && { ...file, name: marks.mark(file.name), content: marks.markBytes(file.content) },
        post: post && { ...post, text: marks.mark(post.text) },
        task: task && { ...task, card: mapCard(task.card, (text) => marks.mark(text)) },
      });
    },

    async deliveredFile(id) {
      const [file, marks] = [await store.deliveredFile(id), current()];
      return file && { ...file, name: marks.open(file.name), bytes: marks.openBytes(file.bytes) };
    },

    async roomPosts(args) {
      const marks = current();
      return (await store.roomPosts(args)).map((post) => ({ ...post, text: marks.open(post.text) }));
    },

    async tasksOf(args) {
      const marks = current();
      return (await store.tasksOf(args)).map((card) => mapCard(card, (text) => marks.open(text)));
    },

    async updateTask({ change, ...args }) {
      const marks = current();
      const card = await store.updateTask({
        ...args,
        change: { ...change, result: marks.mark(change.result) },
      });
      return card.ok ? { ...card, value: mapCard(card.value, (text) => marks.open(text)) } : card;
    },
  };
  return Object.assign(Object.create(store) as Store, marking);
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
