import { z } from "zod";
import { runIdOf } from "../../../engine/ids.ts";
import { limits } from "../../../engine/limits.ts";
import type { Run } from "../../../engine/runs/run.ts";
import { workflowNamesOf } from "../../http/lookups.ts";
import type { Scope } from "../../http/route.ts";
import { id, time, toTime } from "../../http/wire/values.ts";
import { readRunParts } from "../../store/queries/read-run-parts.ts";
import { lanesQuery } from "../../store/queries/run-search.ts";
import { scanRunIds } from "../../store/queries/search-runs.ts";
import { newestRunIds } from "../../store/queries/tally-runs.ts";
import { throughIndexes } from "../../store/queries/through-indexes.ts";
import { kindOfFailure } from "./failure-kind.ts";
import { expireReadings, REST_WHEN_LIVE, readingsOf } from "./readings.ts";

/** Shared evenly, so that one workflow's flood does not hide another's only failure. */
const RUNS_READ = 2_000;
const GROUPS_SHOWN = 200;
const RUNS_NAMED = 10;
const FAILED = ["failed"] as const;

const groupSchema = z.object({
  key: z.string(),
  workflowId: id,
  workflowName: z.string(),
  taskName: z.string(),
  error: z.string().meta({ description: "The first line of the newest" }),
  count: z.int(),
  isSampled: z.boolean().meta({ description: "Only the workflow's newest failures were read, so there may be more" }),
  firstAt: time,
  lastAt: time,
  runIds: z.array(id),
});

export const failuresSchema = z.object({ asOf: time, since: time, rows: z.array(groupSchema) });

type Failures = z.output<typeof failuresSchema>;

const failuresReading = readingsOf<Failures>();

/** The failed runs among those created in the range, grouped by the first of their tasks that failed. */
export function failuresOf(scope: Scope, rangeMs: number, workflowId?: string): Promise<Failures> {
  const { tenantId } = scope;
  const read = () => readFailures(scope, rangeMs, workflowId ? [workflowId] : []);
  return failuresReading(tenantId, rangeMs, workflowId).get(tenantId, REST_WHEN_LIVE, read);
}

async function readFailures(scope: Scope, rangeMs: number, workflowIds: string[]): Promise<Failures> {
  const { sql, tenantId, edge } = scope;
  const nowMs = edge.nowMs();
  const sinceMs = nowMs - rangeMs;
  const lanes = await throughIndexes(sql, lanesQuery(sql, tenantId, { sinceMs, workflowIds, statuses: FAILED }));
  const share = Math.ceil(RUNS_READ / Math.max(1, lanes.length));
  const newest = await newestRunIds(sql, lanes, sinceMs, share + 1);
  const cutShort = new Set(newest.flatMap(({ workflowId, ids }) => (ids.length > share ? workflowId : [])));
  const nameOf = await workflowNamesOf(
    scope,
    newest.map(({ workflowId }) => workflowId),
  );

  const runIds = newest.flatMap(({ ids }) => ids.slice(0, share));
  const failures = await Array.fromAsync(
    readRunParts(sql, tenantId, runIds, { statuses: FAILED, countMax: 1 }),
    failureOf,
  );
  const groups = Map.groupBy(failures.flat(), ({ workflowId, key }) => workflowId + key);
  const rows = [...groups.values()].flatMap((group) => {
    const [last] = group.sort((one, other) => other.atMs - one.atMs);
    if (!last) return [];
    const { key, workflowId, taskName, headline } = last;
    return {
      key,
      workflowId,
      workflowName: nameOf(workflowId),
      taskName,
      error: headline,
      count: group.length,
      isSampled: cutShort.has(workflowId),
      firstAt: toTime((group.at(-1) ?? last).atMs),
      lastAt: toTime(last.atMs),
      runIds: group.slice(0, RUNS_NAMED).map(({ runId }) => runId),
    };
  });
  rows.sort((one, other) => other.count - one.count);
  return { asOf: toTime(nowMs), since: toTime(sinceMs), rows: rows.slice(0, GROUPS_SHOWN) };
}

export interface Group {
  readonly workflowId: string;
  readonly key: string;
  readonly sinceMs: number;
  readonly untilMs?: number;
}

/** Replays the failed tasks and what depends on them, so that no work that succeeded is repeated. Answers run ids. */
export async function replayGroup({ sql, tenantId, edge }: Scope, { workflowId, key, ...span }: Group) {
  const replayed: string[] = [];
  const choice = { statuses: FAILED, countMax: limits.tasksPerWorkflow };
  let readCount = 0;
  for await (const runIds of scanRunIds(sql, tenantId, { ...span, workflowIds: [workflowId], statuses: FAILED })) {
    const ids: string[] = [];
    for await (const run of readRunParts(sql, tenantId, runIds, choice)) {
      if (failureOf(run)[0]?.key === key) ids.push(...run.tasks.map((task) => task.id));
    }
    replayed.push(...new Set((await edge.replay(tenantId, { ids })).map(runIdOf)));
    readCount += runIds.length;
    if (readCount >= limits.runsPerFilter) break;
  }
  expireReadings(tenantId);
  return replayed;
}

/** None for a run that has been replayed since it was found. */
function failureOf({ id: runId, workflowId, finishedAtMs: atMs, tasks: [task] }: Run) {
  if (atMs === undefined || task?.status !== "failed") return [];
  return [{ runId, workflowId, atMs, taskName: task.name, ...kindOfFailure(task.name, task.error ?? "") }];
}
