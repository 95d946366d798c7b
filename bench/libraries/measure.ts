import type { Figures } from "../figures.ts";
import type { Job, ShowStatus } from "../job.ts";
import type { Library } from "../target.ts";
import { measureLatency, type OpenProbe } from "../workloads/latency.ts";
import { bulkShape, measureThroughput, type OpenLoad, singleShape } from "../workloads/throughput.ts";

export async function measureLibrary(job: Job, library: Library, show: ShowStatus): Promise<Figures> {
  const { openLoad } = await (library === "pg-boss" ? import("./pg-boss.ts") : import("./graphile-worker.ts"));
  if (job.scenario !== "lone")
    return measureThroughput(job, openLoad, job.scenario === "bulk" ? bulkShape : singleShape, show);
  // Neither tells a caller its job's result.
  return { ...(await measureLatency(job, probeOf(openLoad), show)), resultP50Ms: undefined };
}

function probeOf(openLoad: OpenLoad): OpenProbe {
  return async (target, onStart) => {
    let started = Promise.withResolvers<void>();
    const trigger = await openLoad(target, 1, () => {
      onStart();
      started.resolve();
    });
    const run = () => {
      started = Promise.withResolvers();
      return Promise.all([trigger(), started.promise]);
    };
    return { runsPerSample: 1, run };
  };
}
