import type { Table } from "../state/table.ts";
import type { Tenant } from "../state/tenant.ts";
import { type PrunedTable, type Rule, rules } from "./rules.ts";

/** A row that stays, and the earliest time at which it could go. */
export type Kept = readonly [key: string, dueAtMs: number];

/** Removes those of the rows whose time is up, and answers the others. */
export function removeExpired(tenant: Tenant, order: { table: PrunedTable; keys: readonly string[] }): Kept[] {
  const { retentionMs } = tenant.policy;
  if (retentionMs === undefined) return [];
  const table = tenant.tables[order.table] as Table<unknown>;
  const rule = rules[order.table] as Rule<unknown>;
  // Asks for all that are missing at once, which is cheaper than each one failing in turn.
  for (const key of order.keys) table.get(key, () => order.keys);
  const kept = tenant.each(order.keys, (key): Kept | undefined => {
    const row = table.get(key);
    if (!row) return undefined;
    const dueAtMs = rule(tenant, row, retentionMs);
    if (dueAtMs > tenant.nowMs) return [key, dueAtMs];
    table.remove(key);
    return undefined;
  });
  return kept.filter((one) => one !== undefined);
}
