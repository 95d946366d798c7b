/** Mulberry32: a repeatable source of choices, so that a seed replays exactly. `below` and `pick` may be detached. */
export class Random {
  #state: number;

  constructor(seed: number) {
    this.#state = Math.imul(seed, 0x9e3779b1);
  }

  fraction(): number {
    this.#state = (this.#state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(this.#state ^ (this.#state >>> 15), this.#state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  }

  /** Both ends included. */
  between(least: number, most: number): number {
    return least + Math.floor(this.fraction() * (most - least + 1));
  }

  chance(probability: number): boolean {
    return this.fraction() < probability;
  }

  readonly below = (bound: number): number => this.between(0, bound - 1);

  readonly pick = <T>(items: readonly T[]): T => items[this.below(items.length)] as T;

  /** Mostly near the low end, with a long tail. */
  delayMs(mostMs: number): number {
    return 1 + Math.floor(this.fraction() ** 4 * mostMs);
  }
}
