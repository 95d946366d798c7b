import { expect, test } from "bun:test";
import { ChunkOrder } from "../../engine/edge/chunk-order.ts";
import { UNCUT_READ_BYTES } from "../../engine/ports/reader.ts";
import { World } from "./support/world.ts";

test("results that are too large for one read all come without waiting for a poll", async () => {
  const world = await World.create();
  await world.workflow("w");
  const large = "x".repeat(UNCUT_READ_BYTES);
  const [liveId = "", ...endedIds] = await world.triggerMany("w", [{}, large, large, large]);
  for (const id of endedIds) await world.submit({ type: "run.cancel", id });
  const { finishedRuns } = world.database;
  let readCount = 0;
  world.database.finishedRuns = async (refs) => {
    readCount++;
    return (await finishedRuns(refs)).slice(0, 1);
  };

  const heardIds: string[] = [];
  for (const runId of [liveId, ...endedIds])
    world.edge.results.watch(world.tenantId, runId, ({ id }) => heardIds.push(id));
  await world.advance(0);
  expect(heardIds).toEqual(endedIds);
  expect(readCount).toBe(3);
});

test("a chunk that is repeated behind a gap counts once against what may be held", () => {
  const order = new ChunkOrder(5_000);
  const text = "x".repeat(4 * 1024 * 1024);
  const accept = (index: number) =>
    order.accept({ taskId: "t", retryCount: 0, index, text }, 0).map((one) => one.index);
  for (let count = 0; count < 20; count++) expect(accept(1)).toEqual([]);
  expect(accept(0)).toEqual([0, 1]);
});
