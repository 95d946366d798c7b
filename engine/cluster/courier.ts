import type { Announce } from "../messaging/announce.ts";
import { type Clock, sleep } from "../ports/clock.ts";
import type { Log } from "../ports/log.ts";
import type { Delivery } from "../workers/messages.ts";
import { ANSWER_WAIT_MS, RESEND_PAUSE_MS } from "./forwarder.ts";
import { messageTypes } from "./messages.ts";

/** A delivery of this size gets a message of its own: if the queue refuses it, it takes no other with it. */
const LARGE_DELIVERY_LENGTH = 1024 * 1024;
const WAITING_STOPS_MAX = 50_000;

export interface CourierParts {
  readonly announce: Announce;
  readonly clock: Clock;
  readonly log: Log;
}

/**
 * Takes deliveries to the node that holds their stream. After a failure it repeats the orders to stop, which nothing
 * else would. The owner repeats an assignment while it still holds, whereas a copy from here could follow its own stop.
 * Workers ask for their results.
 */
export class Courier {
  readonly #parts: CourierParts;
  #waitingStopCount = 0;
  #isClosed = false;

  constructor(parts: CourierParts) {
    this.#parts = parts;
  }

  send(nodeId: string, tenantId: string, deliveries: readonly Delivery[]): void {
    const all = deliveries.map((delivery) => ({ payload: JSON.stringify(delivery), isStop: isStop(delivery) }));
    const groups = Map.groupBy(all, ({ payload }, index) => (payload.length < LARGE_DELIVERY_LENGTH ? "small" : index));
    const post = (items: typeof all) =>
      this.#parts.announce(
        { type: messageTypes.deliveries, tenantId, payloads: items.map(({ payload }) => payload) },
        { kind: "node", nodeId },
      );
    for (const group of groups.values()) {
      post(group).catch((error) => {
        this.#parts.log.warn({ error: String(error), nodeId }, "Cannot send to the node that holds a worker's stream");
        const stops = group.filter(({ isStop }) => isStop);
        if (stops.length > 0) void this.#repeat(nodeId, stops.length, () => post(stops));
      });
    }
  }

  close(): void {
    this.#isClosed = true;
  }

  async #repeat(nodeId: string, stopCount: number, post: () => Promise<void>): Promise<void> {
    const { clock, log } = this.#parts;
    const hasRoom = this.#waitingStopCount + stopCount <= WAITING_STOPS_MAX;
    const deadlineMs = clock.monotonicMs() + ANSWER_WAIT_MS;
    let isSent = false;
    this.#waitingStopCount += stopCount;
    while (hasRoom && !isSent && !this.#isClosed && clock.monotonicMs() < deadlineMs) {
      await sleep(clock, RESEND_PAUSE_MS);
      isSent = await post().then(
        () => true,
        () => false,
      );
    }
    this.#waitingStopCount -= stopCount;
    if (!isSent) log.warn({ nodeId, stopCount }, "Gave up telling workers to stop tasks, which may run to their end");
  }
}

const isStop = (delivery: Delivery) => delivery.kind === "worker" && delivery.message.kind === "stop";
