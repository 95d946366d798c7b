import { afterAll, beforeAll, expect, test } from "bun:test";
import { fromBinary } from "@bufbuild/protobuf";
import { Dispatcher, EventsService } from "../../adapters/grpc/gen/services_pb.ts";
import { ResourceEventType } from "../../adapters/grpc/gen/subscriptions_pb.ts";
import { V1Dispatcher } from "../../adapters/grpc/gen/v1/services_pb.ts";
import { LightWorker } from "../support/light-client.ts";
import { eventually } from "../support/wait.ts";
import { jsonOf, MIB, Peer, request, responses, startWatchedFroe, statusOf, type WatchedFroe } from "./support.ts";

const { subscribeToWorkflowRuns, subscribeToWorkflowEvents, register, listenV2, heartbeat } = Dispatcher.method;
const { putStreamEvent } = EventsService.method;
const { durableTask } = V1Dispatcher.method;
const LARGE = jsonOf(2 * MIB);

let rig: WatchedFroe;

beforeAll(async () => {
  rig = await startWatchedFroe();
});
afterAll(() => rig.stop());

test("listeners that stall cost no memory for their results, and get them all when they read again", async () => {
  const action = await rig.client.putTask("verbose");
  const runIds = await rig.client.triggerMany("verbose", Array(20).fill("{}"));
  using peer = new Peer(rig.froe);
  // 1.2 GiB of results in all.
  const streams = Array.from({ length: 30 }, () => peer.stream(subscribeToWorkflowRuns));
  const asking = Buffer.concat(runIds.map((workflowRunId) => request(subscribeToWorkflowRuns, { workflowRunId })));
  for (const stream of streams.slice(1)) stream.end(asking);
  using reader = new Peer(rig.froe);
  const resumed = reader.stream(subscribeToWorkflowRuns).end(asking);

  const growthMib = await rig.growthMib(async () => {
    let completedCount = 0;
    using _worker = await LightWorker.start(rig.froe, {
      actions: [action],
      slots: 2,
      work: () => LARGE,
      onCompleted: () => completedCount++,
    });
    await eventually(() => completedCount === runIds.length);
  });
  expect(growthMib).toBeLessThan(600);
  const results = await Array.fromAsync(responses(subscribeToWorkflowRuns, resumed));
  expect(results.map(({ workflowRunId }) => workflowRunId).sort()).toEqual(runIds.toSorted());
  expect(results.every(({ results }) => results[0]?.output === LARGE)).toBe(true);
});

test("a stalled listener of a run's events holds up no worker, and then gets what was stored, in order", async () => {
  using worker = await LightWorker.start(rig.froe, { actions: [await rig.client.putTask("streaming")] });
  const workflowRunId = await rig.client.trigger("streaming");
  const task = await worker.assignment();
  await worker.reportStarted(task);
  using listener = new Peer(rig.froe);
  using sender = new Peer(rig.froe);
  const stream = listener.stream(subscribeToWorkflowEvents).end(request(subscribeToWorkflowEvents, { workflowRunId }));
  const chunk = { taskRunExternalId: task.taskRunExternalId, message: Buffer.alloc(MIB, "x") };

  const growthMib = await rig.growthMib(async () => {
    for (let index = 0n; index < 200n; index++) {
      expect((await sender.send(putStreamEvent, request(putStreamEvent, { ...chunk, eventIndex: index }))).code).toBe(
        0,
      );
    }
    await worker.reportCompleted(task);
  });
  expect(growthMib).toBeLessThan(200);
  const events = await Array.fromAsync(responses(subscribeToWorkflowEvents, stream));
  const indexes = events
    .filter(({ eventType }) => eventType === ResourceEventType.STREAM)
    .map((event) => Number(event.eventIndex));
  expect(indexes.slice(0, 15)).toEqual([...Array(15).keys()]);
  expect(events.at(-1)?.hangup).toBe(true);
});

test("a worker that sends heartbeats but reads no tasks loses its stream, and its run goes to another", async () => {
  // Each timeout frees the slot, so the same task is sent again and again.
  const action = await rig.client.putTask("unread", { timeout: "50ms", retries: 100_000 });
  using peer = new Peer(rig.froe);
  using beats = new Peer(rig.froe);
  const registered = await beats.send(register, request(register, { workerName: "deaf", actions: [action], slots: 1 }));
  const { workerId } = fromBinary(register.output, registered.body.subarray(5));
  const stream = peer.stream(listenV2).end(request(listenV2, { workerId }));
  const runId = await rig.client.trigger("unread", LARGE);

  const growthMib = await rig.growthMib(async () => {
    const { api_url, token, tenant_id } = rig.froe.handshake;
    const headers = { authorization: `Bearer ${token}` };
    let wasActive = false;
    await eventually(
      async () => {
        await beats.send(heartbeat, request(heartbeat, { workerId }));
        const listed = await fetch(`${api_url}/api/v1/tenants/${tenant_id}/worker`, { headers });
        const { rows } = (await listed.json()) as { rows: { name: string; status: string }[] };
        const isActive = rows.some(({ name, status }) => name === "deaf" && status === "ACTIVE");
        wasActive ||= isActive;
        return wasActive && !isActive;
      },
      { intervalMs: 200 },
    );
  });
  expect(growthMib).toBeLessThan(300);
  expect(await statusOf(stream)).toBe(`14 the stream's unread messages are over the limit of ${64 * MIB} bytes`);
  using worker = await LightWorker.start(rig.froe, { actions: [action] });
  expect((await worker.assignment()).workflowRunId).toBe(runId);
});

test("a durable stream is read no faster than it is answered, and each request gets its answer", async () => {
  using peer = new Peer(rig.froe);
  const stream = peer.stream(durableTask);
  const asker = { durableTaskExternalId: "0190a000-0000-7000-8000-000000000000", invocationCount: 1 };
  const value = { ...asker, key: Buffer.from("key"), payload: Buffer.alloc(2 * MIB) };
  const count = 200;
  const growthMib = await rig.growthMib(async () => {
    stream.write(Buffer.concat(Array(count).fill(request(durableTask, { message: { case: "memo", value } }))));
    let answerCount = 0;
    for await (const _ of responses(durableTask, stream)) if (++answerCount === count) break;
    expect(answerCount).toBe(count);
  });
  expect(growthMib).toBeLessThan(400);
});
