import { roughBytes } from "./rough-bytes.ts";

const BYTES_MAX = 16 * 1024 * 1024;
/** Its command, promises and place in the inbox. */
const REQUEST_BYTES = 1_000;

/** One stream's requests that wait for their commit. While they are too many, the stream is not read. */
export class Unanswered {
  #bytes = 0;
  #onAnswer = () => {};

  add(request: unknown, answering: Promise<void> | undefined): Promise<void> {
    if (!answering) return Promise.resolve();
    const bytes = REQUEST_BYTES + roughBytes(request);
    this.#bytes += bytes;
    return answering.finally(() => {
      this.#bytes -= bytes;
      this.#onAnswer();
    });
  }

  async room(): Promise<void> {
    while (this.#bytes >= BYTES_MAX) {
      await new Promise<void>((resolve) => {
        this.#onAnswer = resolve;
      });
    }
  }
}
