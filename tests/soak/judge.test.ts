import { expect, test } from "bun:test";
import { judge } from "./judge.ts";
import { CRON_INTERVAL_MS, KEY_LIMIT, type Records, WORKER_SLOTS, type WorkflowName } from "./records.ts";

/** Records that keep every promise, with each limit reached. A run's id is its origin. */
class Story {
  readonly records: Records = { calls: [], starts: [], finalReads: {}, calmMs: 2 * CRON_INTERVAL_MS };

  constructor() {
    for (const tick of [0, 1, 2]) this.run("cron", tickAt(tick), { pid: 9, startMs: tick * CRON_INTERVAL_MS });
    for (let index = 0; index < WORKER_SLOTS; index++) this.call("plain", `plain-${index}`, { pid: 1 });
    for (let index = 0; index < KEY_LIMIT; index++) this.call("keyed", `keyed-${index}`, { pid: 2 });
    this.call("plain", "just-after", { pid: 1, startMs: 10 });
    this.call("durable", "durable", { pid: 1, value: 26 });
    for (const index of [0, 1, 2]) this.run("child", `durable/${index}`, { pid: 3 });
  }

  run(workflow: WorkflowName, origin: string, { runId = origin, pid = 4, startMs = 0, value = 6 } = {}): void {
    const attempt = { retry: 0, pid, startMs };
    this.records.starts.push({ workflow, task: workflow, origin, runId, ...attempt });
    const outputs = { [workflow]: { value, ...attempt, endMs: startMs + 10 } };
    this.records.finalReads[runId] = { status: "COMPLETED", outputs };
  }

  call(...[workflow, origin, options]: Parameters<Story["run"]>): void {
    this.run(workflow, origin, options);
    this.send(workflow, origin, { runId: origin });
  }

  send(workflow: WorkflowName, origin: string, fields: Partial<Records["calls"][number]> = {}): void {
    const input = { origin, n: 3, key: "a", workMs: 10 };
    this.records.calls.push({ workflow, input, isAcknowledged: true, ...fields });
  }

  startAgain(runId: string, retry: number): void {
    const { starts } = this.records;
    starts.push(...starts.filter((start) => start.runId === runId).map((start) => ({ ...start, retry, startMs: 99 })));
  }

  forget(runId: string): void {
    this.records.starts = this.records.starts.filter((start) => start.runId !== runId);
    delete this.records.finalReads[runId];
  }

  readAs(runId: string, status: string): void {
    this.records.finalReads[runId] = { status, outputs: {} };
  }
}

const tickAt = (index: number) => new Date(index * CRON_INTERVAL_MS).toISOString();

test("faithful records pass, and so does a call that failed and made no run", () => {
  const story = new Story();
  story.send("plain", "unanswered", { isAcknowledged: false });
  expect(judge(story.records)).toEqual([]);
});

test.each<[string, string, (story: Story) => void]>([
  ["an acknowledged run that is gone", "lost", (story) => story.forget("plain-0")],
  ["an acknowledged event that started nothing", "lost", (story) => story.send("on-event", "event")],
  ["a skipped tick", "lost", (story) => story.forget(tickAt(1))],
  ["a cron that stopped", "lost", (story) => story.forget(tickAt(2))],
  ["a child that never ran", "lost", (story) => story.forget("durable/2")],
  ["a run that nobody heard of and never ends", "stranded", (story) => story.readAs("unheard", "QUEUED")],
  ["a doubled tick", "repeated", (story) => story.run("cron", tickAt(1), { runId: "second" })],
  ["a child that ran twice", "repeated", (story) => story.run("child", "durable/1", { runId: "second" })],
  ["an attempt that started twice", "repeated", (story) => story.startAgain("plain-0", 0)],
  ["an attempt after the one that completed", "wrong result", (story) => story.startAgain("plain-0", 1)],
  ["a wrong value", "wrong result", (story) => story.call("plain", "wrong", { value: 7 })],
  ["a run that failed", "wrong result", (story) => story.readAs("plain-0", "FAILED")],
  ["a listener that heard nothing", "wrong result", (story) => story.send("plain", "plain-0", { heard: "not yet" })],
  ["a slot too many", "over a limit", (story) => story.call("plain", "extra", { pid: 1, startMs: 5 })],
  ["a key's holder too many", "over a limit", (story) => story.call("keyed", "extra", { startMs: 5 })],
])("the judge catches %s", (_, kind, spoil) => {
  const story = new Story();
  spoil(story);
  expect(judge(story.records)).toEqual([expect.stringMatching(`^${kind}: `)]);
});
