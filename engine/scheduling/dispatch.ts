import { startBatch } from "../flow/batching.ts";
import { holdIfPaused } from "../flow/pause.ts";
import { takeRateUnits } from "../flow/rate-limiting.ts";
import { type Budget, firstWorkable } from "../partition/budget.ts";
import { taskInLine } from "../runs/find.ts";
import { NOT_LOADED } from "../state/ledger.ts";
import type { Tenant } from "../state/tenant.ts";
import { comparePositions, type Ticket } from "../state/ticket.ts";
import type { Presence } from "../workers/roster.ts";
import { assignTask } from "./assign.ts";
import { pickWorker } from "./pick-worker.ts";
import type { ReadyNote } from "./ready-lines.ts";

interface Match {
  readonly ticket: Ticket<ReadyNote>;
  readonly presence: Presence;
}

/** Gives waiting tasks to workers with room. Actions take turns, so that one's backlog cannot starve another. */
export function dispatch(tenant: Tenant, budget: Budget): void {
  for (let actions = tenant.readyLines.actions(); actions.length > 0; ) {
    actions = actions.filter((action) => dispatchOne(tenant, action, budget));
  }
}

function dispatchOne(tenant: Tenant, action: string, budget: Budget): boolean {
  const match = bestMatch(tenant, action);
  if (!match || !budget.step(tenant, match.ticket, () => start(tenant, match))) return false;
  tenant.readyLines.sendToBack(action);
  tenant.roster.sendToBack(action, match.presence);
  return true;
}

/** Of the heads of the action's lines, the foremost that some worker can take. */
function bestMatch(tenant: Tenant, action: string): Match | undefined {
  if (tenant.roster.offering(action).size === 0) return undefined;
  let best: Match | undefined;
  let isLoaded = true;
  for (const line of tenant.readyLines.linesOf(action)) {
    try {
      const ticket = firstWorkable<ReadyNote>(tenant, line);
      if (!ticket) {
        if (!tenant.lines.next(line)) tenant.readyLines.forget(action, line);
      } else if (!best || comparePositions(ticket, best.ticket) < 0) {
        const presence = pickWorker(tenant, action, ticket.note?.placement);
        if (presence) best = { ticket, presence };
      }
    } catch (error) {
      if (error !== NOT_LOADED) throw error;
      isLoaded = false;
    }
  }
  return isLoaded ? best : undefined;
}

function start(tenant: Tenant, { ticket, presence: { worker } }: Match): void {
  if (ticket.note?.buffer !== undefined) {
    startBatch(tenant, ticket.note.buffer, worker);
    return;
  }
  const found = taskInLine(tenant, ticket);
  if (!holdIfPaused(tenant, found) && takeRateUnits(tenant, found)) assignTask(tenant, ticket.id, worker);
}
