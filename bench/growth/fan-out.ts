import { EventEmitter, once } from "node:events";
import { GrpcChannel } from "../clients/grpc-channel.ts";
import { actionOf, putNoop } from "../clients/light-client.ts";
import { startLightWorker } from "../clients/light-worker.ts";
import { DurableClient } from "../durable/durable-client.ts";
import { froeOnPostgres } from "../engines/froe.ts";
import { meterUsage } from "../meters/usage.ts";

const warmUpCount = 20_000;
/** The small one is repeated, so that both are measured over as many children. */
const childrenInAll = 20_000;

/** A durable task that starts its children at once and hears each one's result. */
export async function fanOut(): Promise<void> {
  await using servers = new AsyncDisposableStack();
  const target = await froeOnPostgres.start(servers);
  using channel = new GrpcChannel(target);
  const child = await putNoop(channel);
  using _worker = await startLightWorker(target, [actionOf(child)], () => {});
  using client = new DurableClient(target);
  const signals = new EventEmitter();
  await client.work(async ({ n, fanOut, complete }) => {
    await fanOut(child, n);
    await complete();
    signals.emit("ended");
  });
  const run = (count: number) => Promise.all([once(signals, "ended"), client.trigger([count])]);

  await run(warmUpCount);
  for (const count of [1000, 10_000]) {
    const rounds = childrenInAll / count;
    const usage = await meterUsage(target, async () => {
      for (let round = 0; round < rounds; round++) await run(count);
    });
    const [elapsedMs, cpuMs = Number.NaN] = [
      (1000 * usage.elapsedSeconds) / rounds,
      usage.per("serverCpuUs", 1000 * rounds),
    ];
    console.log(`  ${count} children: ${elapsedMs.toFixed(0)} ms, and ${cpuMs.toFixed(0)} ms of server CPU`);
  }
}
