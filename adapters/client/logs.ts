import type { LogLevel } from "../../engine/runs/output.ts";
import { STABLE } from "../http/route.ts";
import { lowerCase, upperCase } from "../http/wire/values.ts";
import type { Client } from "./client.ts";
import { isFinished, type Task } from "./run.ts";

const LINES_PER_PAGE = 5_000;
/** Lines carry their worker's time and may arrive out of order, so each read goes back this far from the newest. */
const LOOK_BACK_MS = 10_000;
/** SDKs do not wait for their lines, which may so arrive after the task's result. */
const READS_AFTER_END = 2;

export interface LogLine {
  at: string;
  task: string;
  attempt: number;
  level: LogLevel;
  message: string;
  metadata: unknown;
}

export interface LogFilter {
  levels?: readonly LogLevel[] | undefined;
  search?: string | undefined;
}

interface WireLine extends Pick<LogLine, "attempt" | "message" | "metadata"> {
  createdAt: string;
  level: Uppercase<LogLevel>;
}

interface Cursor {
  sinceMs?: number;
  /** Lines have no ids, so they are told apart by their content, and equal ones by their number. */
  seen: Map<string, number>;
  attempt: number;
  readsAfterEnd: number;
}

const timeOf = (line: LogLine) => Date.parse(line.at);

/** Reads the log of a run's tasks again and again, and gives each line once. */
export class LogReader {
  readonly #client: Client;
  readonly #filter: LogFilter;
  #cursors = new Map<string, Cursor>();

  constructor(client: Client, filter: LogFilter = {}) {
    this.#client = client;
    this.#filter = filter;
  }

  /** Oldest first. A read that fails leaves its lines for the next. */
  async readNew(tasks: Task[]): Promise<LogLine[]> {
    const cursors = new Map(this.#cursors);
    const fresh: LogLine[][] = [];
    for (const task of tasks) {
      const { seen = new Map(), sinceMs, attempt, readsAfterEnd = 0 } = cursors.get(task.id) ?? {};
      const readsSoFar = attempt === task.attempt ? readsAfterEnd : 0;
      if (readsSoFar >= READS_AFTER_END || (task.status === "queued" && task.attempt === 1)) continue;

      const lines = await this.#readSince(task, sinceMs);
      const counts = new Map<string, number>();
      const isNew = (line: LogLine) => {
        const key = JSON.stringify(line);
        const count = (counts.get(key) ?? 0) + 1;
        counts.set(key, count);
        return count > (seen.get(key) ?? 0);
      };
      fresh.push(lines.filter(isNew));
      const newest = lines.at(-1);
      cursors.set(task.id, {
        sinceMs: newest ? Math.max(0, timeOf(newest) - LOOK_BACK_MS) : sinceMs,
        seen: counts,
        attempt: task.attempt,
        readsAfterEnd: isFinished(task.status) ? readsSoFar + 1 : 0,
      });
    }
    this.#cursors = cursors;
    return fresh.flat().sort((left, right) => timeOf(left) - timeOf(right));
  }

  /** A log is paged by time, so a full page leaves its last millisecond to the next. */
  async #readSince(task: Task, sinceMs: number | undefined): Promise<LogLine[]> {
    const lines: LogLine[] = [];
    for (let afterMs = sinceMs; ; ) {
      const page = await this.#readPage(task, afterMs);
      const last = page.at(-1);
      if (!last || page.length < LINES_PER_PAGE) return lines.concat(page);
      const earlier = page.filter(({ at }) => at !== last.at);
      lines.push(...(earlier.length > 0 ? earlier : page));
      afterMs = timeOf(earlier.at(-1) ?? last);
    }
  }

  async #readPage(task: Task, afterMs: number | undefined): Promise<LogLine[]> {
    const { rows } = await this.#client.get<{ rows: WireLine[] }>(`${STABLE}/tasks/${task.id}/logs`, {
      since: afterMs === undefined ? undefined : new Date(afterMs).toISOString(),
      levels: this.#filter.levels?.map(upperCase),
      search: this.#filter.search,
      limit: LINES_PER_PAGE,
    });
    return rows.map(({ createdAt, attempt, level, message, metadata }) => ({
      at: createdAt,
      task: task.name,
      attempt,
      level: lowerCase(level),
      message,
      metadata,
    }));
  }
}
