import type { NewTurn } from "../core/types/turn.ts";

export interface DeliveryNote {
  trigger: string;
  status: "accepted" | "duplicate" | "ignored" | "refused";
  code?: string;
  reason?: string;
  deliveryId?: string | null;
  turn?: string;
  /** Notes with the same value are counted in one row. */
  fold?: string;
  count?: number;
  /** Whether the sender proved who it is. Others are counted, but not chained. */
  verified?: boolean;
}

export interface Admission {
  turn: NewTurn;
  deliveryId: string | null;
  /** The event is a repeat if any of these was seen for this trigger. */
  keys: string[];
  maxOpen: number;
  /** The reason to note when `maxOpen` turns are open. */
  whenFull?: string;
  /** Every host comes up with this event, so a repeat is no news and is not noted. */
  expectsRepeats?: boolean;
}
