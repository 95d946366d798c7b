import { expect, test } from "bun:test";
import { tempDir } from "../support/temp.ts";
import { soak } from "./soak.ts";

export function shortSoakCase(): void {
  test("a short soak keeps every promise", async () => {
    const notes: string[] = [];
    const options = {
      setup: "embedded",
      seed: 1,
      durationMs: 15_000,
      faultIntervalMs: 2_000,
      folder: tempDir("soak"),
    } as const;
    const { violations, records, faultCounts } = await soak({ ...options, note: (line) => notes.push(line) });
    expect(violations, notes.join("\n")).toEqual([]);
    expect(Math.max(...faultCounts.values())).toBeGreaterThan(0);
    expect(records.calls.some(({ isAcknowledged }) => isAcknowledged)).toBe(true);
  });
}
