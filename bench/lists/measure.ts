import { setTimeout as sleep } from "node:timers/promises";
import { Api } from "../../tests/http/api.ts";
import type { Froe } from "../../tests/support/froe.ts";
import { LightClient } from "../../tests/support/light-client.ts";
import type { History } from "./history.ts";
import { heavyReads, quickReads } from "./reads.ts";

const REPEATS = 7;
const TRIGGER_COUNT = 100;
const TRIGGER_GAP_MS = 7;

export async function timeQuickReads(froe: Froe, history: History): Promise<void> {
  const api = Api.of(froe);
  const table: Record<string, object> = {};
  for (const [title, path] of Object.entries(await quickReads(api, history))) {
    const { rows } = await api.json(`GET ${path}`);
    const timesMs = await timesOf(REPEATS, () => api.text(`GET ${path}`));
    table[title] = { rows: rows?.length ?? 1, "median ms": quantile(timesMs, 0.5), "max ms": quantile(timesMs, 1) };
  }
  console.table(table);
}

/** Times lone triggers, first with nothing else going on and then beside each heavy read. */
export async function timeTriggers(froe: Froe): Promise<void> {
  using light = new LightClient(froe);
  await light.putTask("lone");
  const measure = async () => {
    const timesMs = await timesOf(TRIGGER_COUNT, () => light.trigger("lone"), TRIGGER_GAP_MS);
    return { "median ms": quantile(timesMs, 0.5), "p95 ms": quantile(timesMs, 0.95), "max ms": quantile(timesMs, 1) };
  };
  await measure();
  const table: Record<string, object> = { "no read": await measure() };
  for (const [title, path] of Object.entries(heavyReads)) {
    const stop = new AbortController();
    const reading = readUntil(stop.signal, Api.of(froe), path);
    table[title] = await measure();
    stop.abort();
    await reading;
  }
  console.table(table);
}

async function readUntil(signal: AbortSignal, api: Api, path: string): Promise<void> {
  try {
    for (;;) {
      const response = await api.send(`GET ${path}`, undefined, signal);
      if (!response.ok) throw new Error(`${path} answered ${response.status}`);
      await response.body?.pipeTo(new WritableStream());
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  }
}

export async function timesOf(count: number, act: () => Promise<unknown>, gapMs = 0): Promise<number[]> {
  const timesMs: number[] = [];
  while (timesMs.length < count) {
    await sleep(gapMs);
    const startMs = performance.now();
    await act();
    timesMs.push(performance.now() - startMs);
  }
  return timesMs;
}

export function quantile(values: number[], share: number): number {
  return Number(values.toSorted((left, right) => left - right)[Math.ceil(share * values.length) - 1]?.toFixed(1));
}
