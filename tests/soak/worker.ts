// A worker on the published SDK, which appends each start to the file STARTS_FILE.
import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { ConcurrencyLimitStrategy, type Context, HatchetClient } from "@hatchet-dev/typescript-sdk/v1/index.js";
import { CRON_INTERVAL_MS, EVENT_KEY, type Input, KEY_LIMIT, type Output, WORKER_SLOTS } from "./records.ts";

const hatchet = HatchetClient.init();
const { pid } = process;
/** A report that the SDK gives up on ends in a timeout, which spends a retry. Faults alone must fail no run. */
const patient = { retries: 50, executionTimeout: "20s", scheduleTimeout: "1h" } as const;

function recorded<C extends Context<Input>>(compute: (input: Input, ctx: C) => number | Promise<number>) {
  return async (input: Input, ctx: C): Promise<Output> => {
    const attempt = { retry: ctx.retryCount(), pid, startMs: Date.now() };
    const tick = ctx.additionalMetadata().hatchet__cron_scheduled_at;
    const origin = tick ?? input.origin;
    const start = { workflow: ctx.workflowName(), task: ctx.taskName(), origin, runId: ctx.workflowRunId() };
    appendFileSync(process.env.STARTS_FILE ?? "", `${JSON.stringify({ ...start, ...attempt })}\n`);
    if (!tick) await sleep(input.workMs);
    const value = await compute(input, ctx);
    return { value, ...attempt, endMs: Date.now() };
  };
}

function planned(): never {
  throw new Error("planned");
}

const double = recorded(({ n }) => n * 2);
const child = hatchet.task({ name: "child", ...patient, fn: double });

const dag = hatchet.workflow<Input>({ name: "dag" });
const top = dag.task({ name: "top", ...patient, fn: double });
const side = (name: string, addend: number) => {
  const fn = recorded(async (_, ctx) => (await ctx.parentOutput(top)).value + addend);
  return dag.task({ name, ...patient, parents: [top], fn });
};
const [left, right] = [side("left", 1), side("right", 2)];
dag.task({
  name: "bottom",
  ...patient,
  parents: [left, right],
  fn: recorded(async (_, ctx) => (await ctx.parentOutput(left)).value + (await ctx.parentOutput(right)).value),
});

const durable = hatchet.durableTask<Input, Output>({
  name: "durable",
  ...patient,
  executionTimeout: "30s",
  evictionPolicy: { ttl: "3s" },
  fn: recorded(async (input, ctx) => {
    const step = (index: number, n: number) => ({ ...input, origin: `${input.origin}/${index}`, n });
    const first = await child.run(step(0, input.n));
    await ctx.sleepFor(input.n % 2 === 0 ? "1s" : "6s");
    const rest = await child.run([step(1, first.value), step(2, first.value + 1)]);
    return rest.reduce((sum, { value }) => sum + value, 0);
  }),
});

const workflows = [
  child,
  dag,
  durable,
  hatchet.task({ name: "plain", ...patient, fn: double }),
  hatchet.task({
    name: "flaky",
    ...patient,
    backoff: { factor: 1.2, maxSeconds: 2 },
    fn: recorded(({ n }, ctx) => (ctx.retryCount() < 2 ? planned() : n * 2)),
  }),
  hatchet.task({ name: "doomed", ...patient, retries: 1, fn: recorded(planned) }),
  hatchet.task({
    name: "keyed",
    ...patient,
    concurrency: {
      expression: "input.key",
      maxRuns: KEY_LIMIT,
      limitStrategy: ConcurrencyLimitStrategy.GROUP_ROUND_ROBIN,
    },
    fn: double,
  }),
  hatchet.task({ name: "on-event", ...patient, onEvents: [EVENT_KEY], fn: double }),
  hatchet.task({
    name: "cron",
    ...patient,
    onCrons: [`*/${CRON_INTERVAL_MS / 1_000} * * * * *`],
    fn: recorded(() => 0),
  }),
];

const worker = await hatchet.worker(`soak-${pid}`, { workflows, slots: WORKER_SLOTS });
console.log("registered");
await worker.start();
