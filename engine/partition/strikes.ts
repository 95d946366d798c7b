import { QUARANTINE_MS } from "./budget.ts";
import type { Owned } from "./owned.ts";

/** The first strike costs nothing, as a command of the same batch is more often to blame. */
const SPREADS_MS = [0, 1_000, 4_000, 16_000];
const MEMORY_MS = 2 * QUARANTINE_MS;

export interface Step {
  readonly tenantId: string;
  readonly ticketId: string;
}

/**
 * The timers and assignments of batches whose data the store rejected. With each strike they are spread over a longer
 * time, so that the innocent land in batches of their own, and the one to blame ends up in quarantine.
 */
export class Strikes {
  readonly #byStep = new Map<string, Step & { count: number; untilMs: number }>();

  add(steps: readonly Step[], nowMs: number): void {
    for (const [key, { untilMs }] of this.#byStep) if (untilMs < nowMs - MEMORY_MS) this.#byStep.delete(key);
    steps.forEach((step, index) => {
      const key = `${step.tenantId} ${step.ticketId}`;
      const count = this.#byStep.get(key)?.count ?? 0;
      const delayMs = ((SPREADS_MS[count] ?? QUARANTINE_MS) * (index + 1)) / steps.length;
      this.#byStep.set(key, { ...step, count: count + 1, untilMs: nowMs + delayMs });
    });
  }

  /** A failed batch takes its tenants' working sets with it, quarantines included. */
  impose(owned: Owned): void {
    for (const { tenantId, ticketId, untilMs } of this.#byStep.values()) {
      owned.tenant(tenantId)?.quarantine.set(ticketId, untilMs);
    }
  }
}
