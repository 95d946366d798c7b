import { setTimeout as sleep } from "node:timers/promises";
import type { Froe } from "../../tests/support/froe.ts";
import { LightClient } from "../../tests/support/light-client.ts";

const GAP_MS = 5;

/** Times lone triggers for as long as `work` takes. */
export async function triggerTimesDuring(froe: Froe, work: () => Promise<unknown>) {
  using client = new LightClient(froe);
  await client.putTask("probe");
  await client.trigger("probe");
  const timesMs: number[] = [];
  let isDone = false;
  const working = work().finally(() => {
    isDone = true;
  });
  while (!isDone) {
    const startMs = performance.now();
    await client.trigger("probe");
    timesMs.push(performance.now() - startMs);
    await sleep(GAP_MS);
  }
  await working;
  return spreadOf(timesMs);
}

export function spreadOf(timesMs: number[]) {
  const sorted = timesMs.toSorted((a, b) => a - b);
  const at = (share: number) => Math.round(sorted[Math.floor((sorted.length - 1) * share)] ?? Number.NaN);
  return { count: sorted.length, "median ms": at(0.5), "p99 ms": at(0.99), "max ms": at(1) };
}
