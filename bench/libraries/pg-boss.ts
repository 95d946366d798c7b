import { PgBoss } from "pg-boss";
import { randomInput, uniqueName, workerSlots } from "../clients/fixtures.ts";
import type { OpenLoad } from "../workloads/throughput.ts";

const fetcherCount = 4;

/** Woken by NOTIFY and fetching in batches. As it comes, it takes one job every two seconds. */
export const openLoad: OpenLoad = async ({ databaseUrl }, runsPerCall, onRun) => {
  const name = uniqueName("noop");
  const boss = await new PgBoss({ connectionString: databaseUrl, useListenNotify: true }).start();
  await boss.createQueue(name, { notify: true });
  const options = {
    batchSize: workerSlots / fetcherCount,
    localConcurrency: fetcherCount,
    burstWhenBatchFull: true,
    pollingIntervalSeconds: 0.5,
    notifyPollingIntervalSeconds: 0.5,
  };
  await boss.work(name, options, async (jobs) => jobs.forEach(onRun));
  if (runsPerCall === 1) return () => boss.send(name, randomInput());
  return () =>
    boss.insert(
      name,
      Array.from({ length: runsPerCall }, () => ({ data: randomInput() })),
    );
};
