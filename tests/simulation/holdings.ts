/** A share of a limit. A holder counts once, however many runs or tasks name it. */
export interface Hold {
  readonly limit: string;
  readonly most: number;
  readonly holder: string;
  readonly units: number;
}

/** Who holds what. Only the limits that a commit adds to are counted again. */
export class Holdings {
  readonly #byRun = new Map<string, readonly Hold[]>();
  readonly #byLimit = new Map<string, Set<Hold>>();
  readonly #touched = new Map<string, number>();

  set(runId: string, holds: readonly Hold[]): void {
    for (const hold of this.#byRun.get(runId) ?? []) this.#byLimit.get(hold.limit)?.delete(hold);
    this.#byRun.set(runId, holds);
    for (const hold of holds) {
      this.#byLimit.set(hold.limit, (this.#byLimit.get(hold.limit) ?? new Set<Hold>()).add(hold));
      this.#touched.set(hold.limit, hold.most);
    }
  }

  /** Ask after a whole commit, which may take a share before it frees one. */
  takeExceeded(): string[] {
    const exceeded = [];
    for (const [limit, most] of this.#touched) {
      const unitsByHolder = new Map<string, number>();
      for (const { holder, units } of this.#byLimit.get(limit) ?? []) unitsByHolder.set(holder, units);
      if (unitsByHolder.values().reduce((sum, units) => sum + units, 0) > most) exceeded.push(limit);
    }
    this.#touched.clear();
    return exceeded;
  }
}
