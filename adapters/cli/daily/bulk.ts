import process from "node:process";
import { createInterface } from "node:readline/promises";
import type { Status } from "../../../engine/runs/task.ts";
import type { Client } from "../../client/client.ts";
import { isFinished } from "../../client/run.ts";
import { applyToRuns, findRunIds, getRunStatus } from "../../client/runs.ts";
import { CommandFailure } from "../exit-codes.ts";
import { type ListOptions, note, print, printJson } from "../output.ts";
import type { FilterOptions } from "./flags.ts";
import { resolveRunId, toRunFilter } from "./lookups.ts";
import { counted } from "./wording.ts";

type BulkAction = "cancel" | "replay";

interface BulkOptions extends FilterOptions, ListOptions {
  yes?: boolean;
}

const ACTIONS: Record<BulkAction, { done: string; statuses: Status[] }> = {
  cancel: { done: "Cancelled", statuses: ["queued", "running"] },
  replay: { done: "Replayed", statuses: ["failed"] },
};

export const cancel = (client: Client, ids: string[], options: BulkOptions) => apply(client, "cancel", ids, options);
export const replay = (client: Client, ids: string[], options: BulkOptions) => apply(client, "replay", ids, options);

async function apply(client: Client, action: BulkAction, typedIds: string[], options: BulkOptions) {
  const { status, workflow, metadata, since, until } = options;
  const hasFilter = (status ?? workflow ?? metadata ?? since ?? until) !== undefined;
  if (hasFilter === typedIds.length > 0) {
    throw new CommandFailure("invalid", `Say what to ${action} either by ids or by filters, such as --workflow.`);
  }
  const ids = hasFilter ? await confirmedMatches(client, action, options) : await checkedIds(client, action, typedIds);

  const applied = new Set<string>();
  try {
    for await (const step of applyToRuns(client, action, ids)) for (const id of step) applied.add(id);
  } finally {
    // What was done before a failure stays done, so it is reported either way.
    if (options.json) printJson([...applied]);
    else if (hasFilter) print(`${ACTIONS[action].done} ${counted(applied.size, "run")}.`);
    else for (const id of applied) print(`${ACTIONS[action].done} ${id}.`);
  }

  const refused = ids.filter((id) => !applied.has(id));
  if (refused.length === 0 || hasFilter || action === "cancel") return;
  throw new CommandFailure(
    "failed",
    `Not replayed, being still at work: ${refused.join(", ")}\nWait, or cancel first.`,
  );
}

/** Every id is looked up before anything changes, so a wrong one changes nothing. */
async function checkedIds(client: Client, action: BulkAction, typedIds: string[]): Promise<string[]> {
  const ids: string[] = [];
  for (const typedId of new Set(typedIds)) {
    const id = await resolveRunId(client, typedId);
    const status = await getRunStatus(client, id);
    if (action === "cancel" && isFinished(status)) note(`Nothing to cancel: ${id} has ended as ${status}.`);
    else ids.push(id);
  }
  return ids;
}

/** The runs that are counted are the ones acted on: none that comes while the person thinks is swept up. */
async function confirmedMatches(client: Client, action: BulkAction, options: BulkOptions): Promise<string[]> {
  const statuses = options.status ?? ACTIONS[action].statuses;
  const ids = await findRunIds(client, { ...(await toRunFilter(client, options)), statuses });
  if (ids.length === 0 || options.yes) return ids;

  const warning = `This would ${action} ${counted(ids.length, `${statuses.join(" or ")} run`)}.`;
  if (!process.stdin.isTTY) throw new CommandFailure("invalid", `${warning} To go ahead, add --yes.`);
  const prompt = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
  process.stderr.write(`${warning} Go ahead? [y/N] `);
  const { value: answer = "" } = await prompt[Symbol.asyncIterator]().next();
  prompt.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new CommandFailure("failed", "Nothing was changed.");
  return ids;
}
