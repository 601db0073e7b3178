import {
  AckPolicy,
  type Consumer,
  JetStreamApiCodes,
  JetStreamApiError,
  jetstreamManager,
  RetentionPolicy,
} from "@nats-io/jetstream";
import { nanos, type NatsConnection } from "@nats-io/transport-node";
import { BulkheadError, messageOf } from "../../../../lib/errors.ts";
import type { OmniSettings } from "../config.ts";

const ACK_WAIT_MS = 5000;
const MAX_STREAM_MESSAGES = 1_000_000;

export type StreamSettings = NonNullable<OmniSettings["jetstream"]>;

function unusable(error: unknown): BulkheadError {
  const fix = "Start nats-server with -js and let the login use it, or remove omni.jetstream.";
  return new BulkheadError("nats_unavailable", `JetStream cannot be used (${messageOf(error)}). ${fix}`);
}

/** Changes nothing. */
export async function hasStream(connection: NatsConnection, { stream }: StreamSettings): Promise<boolean> {
  try {
    await (await jetstreamManager(connection)).streams.info(stream);
    return true;
  } catch (error) {
    if (error instanceof JetStreamApiError && error.code === JetStreamApiCodes.StreamNotFound) return false;
    throw unusable(error);
  }
}

export async function openConsumer(
  connection: NatsConnection,
  settings: StreamSettings,
  name: string,
): Promise<Consumer> {
  const { stream, keep } = settings;
  const exists = await hasStream(connection, settings);
  try {
    const manager = await jetstreamManager(connection, { checkAPI: false });
    if (!exists) {
      await manager.streams.add({
        name: stream,
        subjects: ["omni.message.>", "omni.session.reset.>"],
        retention: RetentionPolicy.Interest,
        max_age: nanos(keep),
        max_msgs: MAX_STREAM_MESSAGES,
      });
    }
    await manager.consumers.add(stream, {
      durable_name: name,
      ack_policy: AckPolicy.Explicit,
      ack_wait: nanos(ACK_WAIT_MS),
      // With more, a message that a dying host held would come back behind later ones of its chat.
      max_ack_pending: 1,
    });
    return await manager.jetstream().consumers.get(stream, name);
  } catch (error) {
    throw unusable(error);
  }
}
