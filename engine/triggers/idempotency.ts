import { evaluateText, Variables } from "../expressions/expression.ts";
import { Refusal } from "../refusal.ts";
import type { Run } from "../runs/run.ts";
import type { Tenant } from "../state/tenant.ts";
import { toRowKey } from "../text/digest.ts";
import type { Idempotency } from "../workflows/definition.ts";
import { definitionOf } from "../workflows/find.ts";

export function idempotencyKeyFor({ expression }: Idempotency, { input, metadata }: Pick<Run, "input" | "metadata">) {
  const key = evaluateText("idempotency", expression, new Variables({ input, additional_metadata: metadata }));
  if (key.error === undefined) return key.value;
  throw new Refusal("invalid", `the idempotency key (${expression}) does not fit this input: ${key.error}`);
}

/** Answers the id of the run that holds the key now. */
export function claimIdempotencyKey(tenant: Tenant, { ttlMs }: Idempotency, text: string, runId: string): string {
  const key = toRowKey(text);
  const held = tenant.tables.idempotencyKeys.get(key);
  if (held && held.expiresAtMs > tenant.nowMs) return held.runId;
  tenant.tables.idempotencyKeys.put({ key, runId, expiresAtMs: tenant.nowMs + ttlMs });
  return runId;
}

/** The run has ended. */
export function freeIdempotencyKey(tenant: Tenant, run: Run, text: string): void {
  if (!definitionOf(tenant, run).idempotency?.endsWithRun) return;
  const key = toRowKey(text);
  if (tenant.tables.idempotencyKeys.get(key)?.runId === run.id) tenant.tables.idempotencyKeys.remove(key);
}
