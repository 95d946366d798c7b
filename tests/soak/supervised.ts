import { setTimeout as sleep } from "node:timers/promises";
import { type Fault, freezeFor, outage } from "./faults.ts";

const START_AGAIN_MS = 3_000;
const STOP_MS_MAX = 15_000;

export interface Life {
  readonly pid: number;
  readonly exited: Promise<unknown>;
  stop(signal: NodeJS.Signals): Promise<unknown>;
}

/** Keeps a process running, as systemd would, except while a fault holds it down. */
export class Supervised implements AsyncDisposable {
  /** How often it ended, after a good start, without being told to. */
  exitCount = 0;
  readonly name: string;
  readonly #launch: () => Promise<Life>;
  #life: Life | undefined;
  #starting: Promise<void> = Promise.resolve();
  #isDisposed = false;

  /** `launch` may fail, as while the database is away, and must then leave no process behind. */
  constructor(name: string, launch: () => Promise<Life>) {
    this.name = name;
    this.#launch = launch;
  }

  /** The first start, which must succeed. */
  async start(): Promise<void> {
    this.#watch(await this.#launch());
  }

  faults(role: string): Fault[] {
    const down = (verb: string, signal: NodeJS.Signals) =>
      outage(
        `${verb} ${role}`,
        this.name,
        () => this.#stop(signal),
        () => this.#restart(),
      );
    const freezing = async (durationMs: number) => {
      await this.#starting;
      if (this.#life) await freezeFor(this.#life.pid, durationMs);
    };
    return [
      down("kill", "SIGKILL"),
      down("stop", "SIGTERM"),
      { kind: `freeze ${role}`, target: this.name, strike: freezing },
    ];
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#isDisposed = true;
    await this.#stop("SIGKILL");
  }

  async #stop(signal: NodeJS.Signals): Promise<void> {
    await this.#starting;
    const life = this.#life;
    this.#life = undefined;
    const impatience = setTimeout(() => life?.stop("SIGKILL"), STOP_MS_MAX);
    await life?.stop(signal);
    clearTimeout(impatience);
  }

  #restart(): Promise<void> {
    const keepTrying = async () => {
      while (!this.#life && !this.#isDisposed) {
        await this.#launch().then(
          (life) => this.#watch(life),
          () => sleep(START_AGAIN_MS),
        );
      }
    };
    this.#starting = keepTrying();
    return this.#starting;
  }

  #watch(life: Life): void {
    this.#life = life;
    void life.exited.then(() => {
      if (this.#life !== life) return;
      this.exitCount++;
      this.#life = undefined;
      void this.#restart();
    });
  }
}
