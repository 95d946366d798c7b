import { GrpcChannel } from "../clients/grpc-channel.ts";
import { prepareTrigger, putNoop } from "../clients/light-client.ts";
import { froeOnPostgres } from "../engines/froe.ts";
import { timeDuring } from "../meters/timing.ts";
import { summarize } from "../table.ts";
import { createTenants } from "./tenants.ts";

const floodMs = 8_000;
const floods = {
  "no flood": { callers: 0, runsPerCall: 1 },
  "1,000 callers, one run a call": { callers: 1000, runsPerCall: 1 },
  "20 callers, 100 runs a call": { callers: 20, runsPerCall: 100 },
  "20 callers, 1,000 runs a call": { callers: 20, runsPerCall: 1000 },
};

/** One tenant's lone triggers, while another triggers as fast as the engine answers. */
export async function neighbour(): Promise<void> {
  await using servers = new AsyncDisposableStack();
  const target = await froeOnPostgres.start(servers);
  const [token = ""] = await createTenants(target, 1);
  using quiet = new GrpcChannel({ ...target, token });
  using loud = new GrpcChannel(target);
  const probe = prepareTrigger(quiet, await putNoop(quiet), 1);

  for (const [label, { callers, runsPerCall }] of Object.entries(floods)) {
    const trigger = prepareTrigger(loud, await putNoop(loud, { scheduleTimeout: "1h" }), runsPerCall);
    const startMs = performance.now();
    let runs = 0;
    const call = async () => {
      for (; performance.now() < startMs + floodMs; runs += runsPerCall) await trigger();
    };
    const flood = Promise.all([Bun.sleep(floodMs), ...Array.from({ length: callers }, call)]);
    const times = await timeDuring(flood, probe);
    console.log(`  ${label}: ${summarize({ runsPerSecond: (1000 * runs) / (performance.now() - startMs), ...times })}`);
  }
}
