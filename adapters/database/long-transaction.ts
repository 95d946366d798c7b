import postgres, { type TransactionSql } from "postgres";
import type { Database } from "./database.ts";

/** On a connection like the engine's, but free to build an index, or wait for a lock or a disk, for as long as it takes. */
export async function inLongTransaction<T>(
  database: Database,
  mode: string,
  work: (sql: TransactionSql) => Promise<T>,
): Promise<T> {
  const options = { ...database.engine.options, query_timeout: 0 };
  await using connection = postgres(options as postgres.Options<Record<string, never>>);
  return (await connection.begin(mode, async (sql) => {
    await sql`set local statement_timeout = 0; set local idle_in_transaction_session_timeout = 0`.simple();
    return await work(sql);
  })) as T;
}
