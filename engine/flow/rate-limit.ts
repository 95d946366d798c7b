import type { TableSpec } from "../state/table.ts";
import { timerTickets } from "../state/ticket.ts";
import { toKey, toRowKey } from "../text/digest.ts";

/** A fixed window: the balance goes back to the limit once a window has passed since it last did. */
export interface RateLimit {
  readonly key: string;
  readonly limit: number;
  readonly windowMs: number;
  readonly balance: number;
  readonly refilledAtMs: number;
  /** Units of the tasks that were let through to wait for a worker. They are only taken at assignment. */
  readonly promised: number;
  readonly pausedUntilMs?: number;
  /** A task's expression made it, and would again: retention may remove it. */
  readonly isDynamic?: boolean;
  /** Set while tasks wait for the key: when to look at them. */
  readonly dueAtMs?: number;
  /** Set while they are being let through. */
  readonly isReleasing?: boolean;
}

export interface RateDemand {
  readonly key: string;
  readonly units: number;
}

export const rateLine = (key: string) => `rate:${toKey(key)}`;

export const rateLimitTable: TableSpec<RateLimit> = {
  keyOf: ({ key }) => toRowKey(key),
  tickets: ({ key, dueAtMs }) => timerTickets("rate_limit", toRowKey(key), dueAtMs),
  warmth: () => "hot",
};

/** The key as it stands at the given time. Refills are worked out when someone looks, not by a timer. */
export function refilled(rateLimit: RateLimit, nowMs: number): RateLimit {
  if (nowMs < rateLimit.refilledAtMs + rateLimit.windowMs) return rateLimit;
  return { ...rateLimit, balance: rateLimit.limit, refilledAtMs: nowMs, promised: 0 };
}

export function unitsLeft({ balance, pausedUntilMs = 0 }: RateLimit, nowMs: number): number {
  return nowMs < pausedUntilMs ? Number.NEGATIVE_INFINITY : balance;
}
