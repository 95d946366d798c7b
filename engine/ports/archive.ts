import type { RunRef } from "./reader.ts";

/** Their keys begin with the id of the task that they belong to. */
export const partTables = ["logLines", "chunks", "children", "entries", "signals"] as const;

export type PartTable = (typeof partTables)[number];

/** The core's tables that retention walks through. */
export type WalkedTable = PartTable | "runs" | "events" | "workers" | "rateLimits" | "filters" | "crons";

export interface KeyRange {
  readonly tenantId: string;
  /** Spans are no rows of the core. Their key is their run's id. */
  readonly table: WalkedTable | "spans";
  readonly afterKey: string;
  readonly throughKey: string;
}

/** What can be told of a row without loading it. It may be stale, so it can only spare the core a look. */
export interface Listed {
  readonly key: string;
  /**
   * A run is unfinished, the run of a part or a span is stored, an event has a scope, or the workflow of a filter or a
   * cron is not deleted.
   */
  readonly isHeld: boolean;
  /** A run has a row for each task. */
  readonly rowCount: number;
  readonly bytes: number;
}

export interface Listing {
  /** In the order of their keys. */
  readonly rows: readonly Listed[];
  /** More may follow the last row. */
  readonly isCut: boolean;
}

export interface SupersededVersion {
  readonly tenantId: string;
  readonly workflowId: string;
  readonly id: string;
  readonly successorId: string;
}

/** Finds old rows for retention, and deletes those that are not the partition loop's to write. */
export interface Archive {
  /** Answers the first of the ranges, at least one, with up to `rowsMax` rows in all. */
  list(ranges: readonly KeyRange[], rowsMax: number): Promise<Listing[]>;
  /** Of all tenants, oldest first: those whose successor's id is below `beforeId`. */
  supersededVersions(beforeId: string): Promise<SupersededVersion[]>;
  /** One short step. Answers whether more may be left. */
  removeSpans(runs: readonly RunRef[]): Promise<boolean>;
  /** One short step through what belongs to no run, such as tokens. Answers whether more may be left. */
  removeLapsed(beforeMs: number): Promise<boolean>;
}
