import type { Buffer } from "node:buffer";
import type { Message } from "../../engine/messaging/message.ts";
import { Refusal } from "../../engine/refusal.ts";
import { withDeadline } from "./deadline.ts";
import { encode } from "./envelope.ts";
import { InFlight } from "./in-flight.ts";

const WRITE_TIMEOUT_MS = 10_000;
const WAITING_BYTES_MAX = 128 * 1024 * 1024;
const WAITING_COUNT_MAX = 50_000;

/** The sending half of either port: encodes, and bounds in time and memory what the backend has yet to confirm. */
export class Outbox {
  readonly #gzipFromBytes: number | undefined;
  readonly #writes = new InFlight();
  #waitingBytes = 0;
  #closed = false;

  constructor(gzipFromBytes?: number) {
    this.#gzipFromBytes = gzipFromBytes;
  }

  async send(message: Message, write: (envelope: Buffer) => Promise<void>): Promise<void> {
    if (this.#closed) throw new Refusal("unavailable", "This node is shutting down.");
    if (this.#waitingBytes >= WAITING_BYTES_MAX || this.#writes.count >= WAITING_COUNT_MAX) {
      const limit = `the limit of ${WAITING_COUNT_MAX} messages or ${WAITING_BYTES_MAX} bytes`;
      throw new Refusal("overloaded", `Too many messages are waiting to be sent: ${limit}. Try again shortly.`);
    }
    const writes = encode(message, this.#gzipFromBytes).map((envelope) => this.#count(envelope, write));
    await withDeadline(Promise.all(writes), WRITE_TIMEOUT_MS, "Sending a message");
  }

  async close(): Promise<void> {
    this.#closed = true;
    // Whoever sent what is still unconfirmed by then has been told that it failed.
    await withDeadline(this.#writes.drained(), WRITE_TIMEOUT_MS, "Finishing the sends").catch(() => {});
  }

  async #count(envelope: Buffer, write: (envelope: Buffer) => Promise<void>): Promise<void> {
    this.#waitingBytes += envelope.length;
    try {
      await this.#writes.track(write(envelope));
    } finally {
      this.#waitingBytes -= envelope.length;
    }
  }
}
