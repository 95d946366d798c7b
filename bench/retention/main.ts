// Measures retention on the compiled binary:
//   bun bench/retention/main.ts load postgres|embedded [period] [seconds]
//   bun bench/retention/main.ts backlog postgres|embedded
import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { createdAtMsOf } from "../../engine/ids.ts";
import { startFroe } from "../../tests/support/froe.ts";
import { LightClient, LightWorker } from "../../tests/support/light-client.ts";
import { randomInput } from "../clients/fixtures.ts";
import { openLightLoad } from "../clients/light-client.ts";
import { startDatabase, targetOf } from "../engines/froe.ts";
import { readDatabaseCounters } from "../meters/database.ts";
import { meterUsage } from "../meters/usage.ts";
import { RunWindow } from "../workloads/run-window.ts";
import { bulkShape } from "../workloads/throughput.ts";

const PERIOD = "SERVER_LIMITS_DEFAULT_TENANT_RETENTION_PERIOD";
const ROUND_MS = 5_000;
const BACKLOG_RUNS = 30_000;

const [scenario, store, period = "60s", seconds = "600"] = process.argv.slice(2);
if (!["load", "backlog"].includes(scenario ?? "") || !["postgres", "embedded"].includes(store ?? ""))
  throw new Error("Give load or backlog, and then postgres or embedded.");

const servers = new AsyncDisposableStack();
const database = store === "postgres" ? await startDatabase(servers) : undefined;
const env = { [PERIOD]: scenario === "load" ? period : "forever" };
const froe = servers.use(await startFroe({ databaseUrl: database?.url, env }));
let client = new LightClient(froe);
await LightWorker.start(froe, { actions: [await client.putTask("marker")], work: () => "{}" });

const isStored = (runId: string) => client.run(runId).then(Boolean, () => false);

async function diskMb(): Promise<number> {
  if (database) return (await readDatabaseCounters(database.meterUrl)).diskBytes / 1e6;
  return Number.parseInt(execFileSync("du", ["-sb", "--exclude=pg_wal", froe.dataDir], { encoding: "utf8" }), 10) / 1e6;
}

/** Full load. A marker run begins each round, and the oldest that is left shows how far behind removal is. */
async function load(): Promise<void> {
  const window = new RunWindow(1_000);
  const trigger = await openLightLoad(targetOf(froe, database), bulkShape.runsPerCall, () => window.finishOne());
  async function loadOneRound(): Promise<void> {
    const endMs = performance.now() + ROUND_MS;
    const caller = async () => {
      while (performance.now() < endMs) await window.admit(bulkShape.runsPerCall).then(trigger);
    };
    await Promise.all(Array.from({ length: bulkShape.callers }, caller));
  }

  const markerIds: string[] = [];
  console.log("seconds\truns/s\tCPU µs a run\toldest marker, s\tdisk MB");
  for (let atMs = ROUND_MS; atMs <= Number(seconds) * 1_000; atMs += ROUND_MS) {
    markerIds.push(await client.trigger("marker"));
    const countBefore = window.finished;
    const usage = await meterUsage(targetOf(froe, database), loadOneRound);
    const count = window.finished - countBefore;
    while (markerIds[0] && !(await isStored(markerIds[0]))) markerIds.shift();
    const ageMs = markerIds[0] ? Date.now() - createdAtMsOf(markerIds[0]) : 0;
    const figures = [atMs / 1_000, count / usage.elapsedSeconds, usage.per("serverCpuUs", count) ?? 0, ageMs / 1_000];
    console.log([...figures, await diskMb()].map(Math.round).join("\t"));
  }
}

/** Removal at full speed, after the period was shortened, while one caller triggers a run every few milliseconds. */
async function backlog(): Promise<void> {
  const firstId = await client.trigger("marker");
  for (let count = 0; count < BACKLOG_RUNS; count += 1_000) {
    const runIds = await client.triggerMany(
      "marker",
      Array.from({ length: 1_000 }, () => JSON.stringify(randomInput())),
    );
    await client.finishedRun(runIds.at(-1) ?? "");
  }
  const lastId = await client.trigger("marker");
  await client.finishedRun(lastId);
  froe.env[PERIOD] = "1s";
  await froe.restart();
  client = new LightClient(froe);
  await client.putTask("probe");
  while (await isStored(firstId)) await client.trigger("probe");
  const during: number[] = [];
  const usage = await meterUsage(targetOf(froe, database), async () => {
    while (await isStored(lastId)) during.push(...(await timeTriggers(10)));
  });
  console.log(`removed ${BACKLOG_RUNS} runs, ${Math.round(BACKLOG_RUNS / usage.elapsedSeconds)} a second`);
  console.log(`CPU µs a run: ${Math.round(usage.per("serverCpuUs", BACKLOG_RUNS) ?? 0)}`);
  console.log(`a trigger meanwhile, ms: ${spreadOf(during)}`);
  console.log(`a trigger afterwards, ms: ${spreadOf(await timeTriggers(200))}`);
}

async function timeTriggers(count: number): Promise<number[]> {
  const timesMs: number[] = [];
  while (timesMs.length < count) {
    await sleep(10);
    const startMs = performance.now();
    await client.trigger("probe");
    timesMs.push(performance.now() - startMs);
  }
  return timesMs;
}

function spreadOf(timesMs: number[]): string {
  const sorted = timesMs.toSorted((left, right) => left - right);
  const at = (share: number) => sorted[Math.floor(share * (sorted.length - 1))]?.toFixed(1);
  return `median ${at(0.5)}, 99th percentile ${at(0.99)}, longest ${at(1)}`;
}

await (scenario === "load" ? load() : backlog()).finally(() => servers.disposeAsync());
// The workers' heartbeats would keep it alive.
process.exit();
