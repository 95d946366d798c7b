import { setTimeout as sleep } from "node:timers/promises";

const probeGapMs = 5;

/** Times one call after another, for as long as `work` takes. */
export async function timeDuring(work: Promise<unknown>, call: () => Promise<unknown>) {
  const timesMs: number[] = [];
  let isDone = false;
  const working = work.finally(() => {
    isDone = true;
  });
  while (!isDone) timesMs.push(...(await timesOf(1, call, probeGapMs)));
  await working;
  return spreadOf(timesMs);
}

/** By nearest rank. */
export function percentile(values: readonly number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1] ?? Number.NaN;
}

export function spreadOf(timesMs: number[]) {
  const at = (share: number) => Number(percentile(timesMs, share).toFixed(1));
  return { count: timesMs.length, medianMs: at(0.5), p99Ms: at(0.99), longestMs: at(1) };
}

export async function timesOf(count: number, call: () => Promise<unknown>, gapMs = 0): Promise<number[]> {
  const timesMs: number[] = [];
  while (timesMs.length < count) {
    await sleep(gapMs);
    const startMs = performance.now();
    await call();
    timesMs.push(performance.now() - startMs);
  }
  return timesMs;
}
