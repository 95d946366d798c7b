import type { Sql } from "postgres";
import type { Log } from "../../../engine/ports/log.ts";
import { Refusal } from "../../../engine/refusal.ts";
import { tryLock } from "../file-lock.ts";

const POLL_INTERVAL_MS = 500;
const TIDY_EVERY_WAL_BYTES = 2 * 2 ** 20;
const CHECKPOINT_EVERY_WAL_BYTES = 24 * 2 ** 20;
/** A vacuum cannot be interrupted, so however large the table, it is not left more than this to do. */
const VACUUM_ROWS_MAX = 10_000;

/**
 * PGlite has no background processes, so this stands in for autovacuum and the checkpointer. It goes by the volume
 * written, and takes one table at a time so that commits get in between. Returns the function that stops it.
 */
export function startMaintenance(sql: Sql, checkpointLock: string, log: Log): () => Promise<void> {
  let tidiedAtBytes = Number.NEGATIVE_INFINITY;
  let running: Promise<void> | undefined;

  async function maintain(): Promise<void> {
    const [wal] = await sql<[{ writtenBytes: number; checkpointAtBytes: number }]>`
      select (pg_current_wal_lsn() - '0/0')::float8 as "writtenBytes", (redo_lsn - '0/0')::float8 as "checkpointAtBytes"
      from pg_control_checkpoint()`;
    if (wal.writtenBytes - tidiedAtBytes >= TIDY_EVERY_WAL_BYTES) {
      tidiedAtBytes = wal.writtenBytes;
      await tidyTables(sql, log);
    }
    if (wal.writtenBytes - wal.checkpointAtBytes < CHECKPOINT_EVERY_WAL_BYTES) return;
    using lock = tryLock(checkpointLock);
    if (lock) await timed(sql`checkpoint`, { step: "checkpoint" }, log);
  }

  const timer = setInterval(() => {
    running ??= maintain()
      .catch((error: Error) => {
        // A refusal says that the database is closed, which has been logged.
        if (!(error instanceof Refusal))
          log.warn({ reason: error.message }, "Maintenance of the embedded database failed");
      })
      .finally(() => {
        running = undefined;
      });
  }, POLL_INTERVAL_MS);

  return async () => {
    clearInterval(timer);
    await running;
  };
}

async function tidyTables(sql: Sql, log: Log): Promise<void> {
  await sql`select pg_stat_force_next_flush()`;
  // The thresholds grow with the table, as autovacuum's do, because each vacuum reads all of the table's indexes.
  // Past vacuum_freeze_table_age a vacuum also freezes, which is what keeps transaction ids from wrapping around.
  const tables = await sql<{ schema: string; name: string; needsVacuum: boolean; needsAnalyze: boolean }[]>`
    select * from (
      select relnamespace::regnamespace::text as schema, relname as name,
        pg_stat_get_dead_tuples(oid) > least(1000 + reltuples * 0.2, ${VACUUM_ROWS_MAX}::int)
          or pg_stat_get_ins_since_vacuum(oid) > ${VACUUM_ROWS_MAX}::int
          or age(relfrozenxid) > current_setting('vacuum_freeze_table_age')::int as "needsVacuum",
        relkind = 'r' and relnamespace <> 'pg_catalog'::regnamespace
          and pg_stat_get_mod_since_analyze(oid) > 500 + reltuples * 0.2 as "needsAnalyze"
      from pg_class where relkind in ('r', 't')
    ) as candidate where "needsVacuum" or "needsAnalyze"`;
  for (const { schema, name, needsVacuum, needsAnalyze } of tables) {
    const table = sql.identifier(schema, name);
    if (needsVacuum) await timed(sql`vacuum (process_toast false) ${table}`, { step: "vacuum", name }, log);
    if (needsAnalyze) await timed(sql`analyze ${table}`, { step: "analyze", name }, log);
  }
}

async function timed(query: PromiseLike<unknown>, fields: { step: string; name?: string }, log: Log): Promise<void> {
  const startMs = performance.now();
  await query;
  log.debug({ ...fields, tookMs: Math.round(performance.now() - startMs) }, "Maintained the embedded database");
}
