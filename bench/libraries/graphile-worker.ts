import { Logger, makeWorkerUtils, run } from "graphile-worker";
import { randomInput, uniqueName, workerSlots } from "../clients/fixtures.ts";
import type { OpenLoad } from "../workloads/throughput.ts";

/** With the batching that its guide to performance gives for throughput. */
export const openLoad: OpenLoad = async ({ databaseUrl }, runsPerCall, onRun) => {
  const identifier = uniqueName("noop");
  const shared = { connectionString: databaseUrl, logger: new Logger(() => () => {}) };
  await run({
    ...shared,
    noHandleSignals: true,
    taskList: { [identifier]: onRun },
    preset: {
      worker: {
        concurrentJobs: 24,
        maxPoolSize: 25,
        localQueue: { size: workerSlots / 2 },
        completeJobBatchDelay: 0,
        failJobBatchDelay: 0,
      },
    },
  });
  const client = await makeWorkerUtils(shared);
  if (runsPerCall === 1) return () => client.addJob(identifier, randomInput());
  return () => client.addJobs(Array.from({ length: runsPerCall }, () => ({ identifier, payload: randomInput() })));
};
