import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Froe } from "../support/froe.ts";
import { Random } from "../support/random.ts";
import { eventually } from "../support/wait.ts";
import { Callers } from "./callers.ts";
import { storm } from "./faults.ts";
import { readApi, readRuns, unfinishedRunIds } from "./final-reads.ts";
import { Installation, type Setup } from "./installation.ts";
import { judge } from "./judge.ts";
import type { Records, Start } from "./records.ts";

/** Several times what a dead worker's tasks and a durable task's timeout take together. */
const DRAIN_MS_MAX = 240_000;
const HISTORIES_MAX = 20;

export interface SoakOptions {
  setup: Setup;
  seed: number;
  durationMs: number;
  faultIntervalMs: number;
  /** Gets the logs, the records, and the history of runs that a violation names. */
  folder: string;
  note(line: string): void;
}

export interface Verdict {
  violations: string[];
  records: Records;
  faultCounts: Map<string, number>;
  /** An SDK gives up when it cannot connect for long. */
  workerExitCount: number;
}

/** Load and faults, then a calm in which every run must end. The seed fixes what is done, but not how it interleaves. */
export async function soak({ setup, seed, durationMs, faultIntervalMs, folder, note }: SoakOptions): Promise<Verdict> {
  await using installation = new Installation(folder);
  await installation.start(setup);
  const { nodes, faults, supervised, startsFile } = installation;
  using callers = new Callers(nodes, new Random(2 * seed));
  const endMs = Date.now() + durationMs;
  const [faultCounts] = await Promise.all([
    storm(faults, { endMs, intervalMs: faultIntervalMs, random: new Random(2 * seed + 1), note }),
    callers.callUntil(endMs),
  ]);

  note("calm");
  const node = nodes[0] as Froe;
  const { starts, unfinishedIds } = await drain(node, callers, () => readStarts(startsFile), endMs);
  const { calls } = callers;
  const runIds = new Set([...[...calls, ...starts].flatMap(({ runId }) => runId ?? []), ...unfinishedIds]);
  const records = { calls, starts, finalReads: await readRuns(node, runIds), calmMs: endMs };
  writeFileSync(join(folder, "records.json"), JSON.stringify(records));

  const crashed = supervised.nodes.filter(({ exitCount }) => exitCount > 0);
  const violations = [...judge(records), ...crashed.map(({ name }) => `crashed: ${name} ended by itself`)];
  const blamedIds = [...runIds].filter((runId) => violations.some((line) => line.includes(runId)));
  for (const runId of blamedIds.slice(0, HISTORIES_MAX)) {
    const history = await readApi(node, `workflow-runs/${runId}`).catch(String);
    writeFileSync(join(folder, `${runId}.json`), JSON.stringify(history, null, 1));
  }
  const workerExitCount = supervised.workers.reduce((sum, { exitCount }) => sum + exitCount, 0);
  return { violations, records, faultCounts, workerExitCount };
}

/**
 * Waits until the cron has caught up and no run is unfinished, both before the starts are read (so they are whole) and
 * after (so their runs have ended). If that never happens, the judge says what is wrong.
 */
async function drain(node: Froe, callers: Callers, startsNow: () => Start[], calmMs: number) {
  const look = async () => {
    const before = await unfinishedRunIds(node);
    const starts = startsNow();
    return { starts, unfinishedIds: [...before, ...(await unfinishedRunIds(node))] };
  };
  const isLaterTick = ({ workflow, origin }: Start) => workflow === "cron" && Date.parse(origin) > calmMs;
  const atRest = async () => {
    const seen = await look();
    return seen.unfinishedIds.length === 0 && seen.starts.some(isLaterTick) && !callers.isListening && seen;
  };
  return eventually(atRest, { timeoutMs: DRAIN_MS_MAX, intervalMs: 700 }).catch(look);
}

function readStarts(path: string): Start[] {
  const wholeLines = readFileSync(path, "utf8").split("\n").slice(0, -1);
  return wholeLines.map((line) => JSON.parse(line));
}
