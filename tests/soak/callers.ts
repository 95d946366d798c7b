import { setTimeout as sleep } from "node:timers/promises";
import type { Froe } from "../support/froe.ts";
import { LightClient } from "../support/light-client.ts";
import type { Random } from "../support/random.ts";
import { type Call, EVENT_KEY, type WorkflowName } from "./records.ts";

const PAUSE_MS_MAX = 1_400;
const LISTEN_AGAIN_MS = 1_000;
/** Each is as likely. The bursts press on the workers' slots and on the concurrency keys. */
const MIX: [workflow: WorkflowName, count: number][] = [
  ["plain", 1],
  ["plain", 1],
  ["plain", 12],
  ["dag", 1],
  ["flaky", 1],
  ["doomed", 1],
  ["keyed", 1],
  ["keyed", 4],
  ["durable", 1],
  ["on-event", 1],
  ["on-event", 1],
];

/** Clients that call any node, and never repeat a call: so an acknowledged one must make exactly one run. */
export class Callers implements Disposable {
  readonly calls: Call[] = [];
  readonly #nodes: readonly Froe[];
  readonly #random: Random;
  #turn = 0;
  #isDisposed = false;

  constructor(nodes: readonly Froe[], random: Random) {
    this.#nodes = nodes;
    this.#random = random;
  }

  get isListening(): boolean {
    return this.calls.some(({ heard }) => heard === "not yet");
  }

  /** Resolves once each call has its answer. */
  async callUntil(endMs: number): Promise<void> {
    const random = this.#random;
    const answers: Promise<void>[] = [];
    while (Date.now() < endMs) {
      const [workflow, count] = random.pick(MIX);
      const key = random.pick(["a", "b"]);
      for (let index = 0; index < count; index++) {
        const n = this.calls.length;
        const input = { origin: `call-${n}`, n, key, workMs: random.between(20, 400) };
        const call: Call = { workflow, input, isAcknowledged: false };
        this.calls.push(call);
        answers.push(this.#send(call, random.chance(0.2)).catch(() => {}));
      }
      await sleep(random.below(PAUSE_MS_MAX));
    }
    await Promise.all(answers);
  }

  [Symbol.dispose](): void {
    this.#isDisposed = true;
  }

  async #send(call: Call, listens: boolean): Promise<void> {
    using client = this.#connect();
    const input = JSON.stringify(call.input);
    if (call.workflow === "on-event") await client.push(EVENT_KEY, input);
    else call.runId = await client.trigger(call.workflow, input);
    call.isAcknowledged = true;
    if (listens && call.runId) void this.#listen(call, call.runId);
  }

  async #listen(call: Call, runId: string): Promise<void> {
    call.heard = "not yet";
    while (call.heard === "not yet" && !this.#isDisposed) {
      using client = this.#connect();
      try {
        const results = (await client.result(runId)).filter(({ output }) => output);
        call.heard = Object.fromEntries(results.map(({ taskName, output = "" }) => [taskName, JSON.parse(output)]));
      } catch {
        await sleep(LISTEN_AGAIN_MS);
      }
    }
  }

  #connect(): LightClient {
    return new LightClient(this.#nodes[this.#turn++ % this.#nodes.length] as Froe);
  }
}
