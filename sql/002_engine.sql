-- The engine's state. Only a partition's owner writes here, one statement a batch, and no rule lives here.
-- Times are milliseconds since 1970. JSON is kept as text: payloads survive byte for byte, and nothing is parsed twice.

create table froe.node (
  id uuid primary key,
  runs_engine boolean not null,
  seen_at timestamptz not null
);

-- Every commit raises commit_number where the epoch and the number are still what the owner knows.
create table froe.lease (
  partition smallint primary key,
  node_id uuid,
  epoch bigint not null default 0,
  commit_number bigint not null default 0,
  time_ms bigint not null default 0
) with (fillfactor = 30);

insert into froe.lease (partition) select generate_series(0, 63);

-- A row for each task, and one for the run itself. A run with a single task is one row that is both.
-- Ids sort by creation time, and a task's id is its run's but for the last four digits.
create table froe.task (
  tenant_id uuid not null,
  id uuid not null,
  workflow_id uuid not null,
  worker_id uuid,
  -- queued, running, evicted, completed, failed or cancelled
  status text collate "C" not null,
  run_state text,
  input text,
  metadata text,
  task_state text,
  output text,
  primary key (tenant_id, id)
);

-- Lists merge these by time over the workflows and statuses that they ask for. No row is in both.
create index task_runs on froe.task (workflow_id, status, id) where run_state is not null;
create index task_members on froe.task (workflow_id, status, id) where run_state is null;
-- Without running tasks, which are few: that spares every task an entry.
create index task_workers on froe.task (worker_id, id) where worker_id is not null and status <> 'running';

-- Whatever waits holds a ticket in a line: queues, timers, live attempts, concurrency holds, event waits.
create table froe.ticket (
  tenant_id uuid not null,
  rank bigint not null,
  line text collate "C" not null,
  id text collate "C" not null,
  note text,
  primary key (tenant_id, line, rank, id)
) with (
  -- Nearly every row dies young. Truncating would take a lock that stalls commits.
  autovacuum_vacuum_scale_factor = 0.05,
  autovacuum_vacuum_cost_delay = 0,
  vacuum_truncate = false
);

-- Finds runs, events, crons and schedules by one pair of their metadata, newest first.
create table froe.label (
  tenant_id uuid not null,
  id uuid not null,
  label text collate "C" not null,
  primary key (tenant_id, label, id)
);

-- The tables below share one shape: `body` is the row as the core sees it, and other columns repeat what reads filter by.

create table froe.workflow (
  tenant_id uuid not null,
  key text collate "C" not null,
  name text not null,
  is_deleted boolean not null,
  body text not null,
  primary key (tenant_id, key)
);

create table froe.workflow_version (
  tenant_id uuid not null,
  key text collate "C" not null,
  workflow_id uuid not null,
  body text not null,
  primary key (tenant_id, key)
);

create table froe.worker (
  tenant_id uuid not null,
  key text collate "C" not null,
  heartbeat_at_ms bigint not null,
  body text not null,
  primary key (tenant_id, key)
) with (fillfactor = 50);

create table froe.log_line (
  tenant_id uuid not null,
  key text collate "C" not null,
  at_ms bigint not null,
  retry_count integer not null,
  level text not null,
  body text not null,
  primary key (tenant_id, key)
);

create table froe.event (
  tenant_id uuid not null,
  key text collate "C" not null,
  event_key text not null,
  scope text,
  body text not null,
  primary key (tenant_id, key)
);

create index event_keys on froe.event (tenant_id, event_key, key);
create index event_scopes on froe.event (tenant_id, scope, key) where scope is not null;

create table froe.filter (
  tenant_id uuid not null,
  key text collate "C" not null,
  workflow_id uuid not null,
  scope text not null,
  body text not null,
  primary key (tenant_id, key)
);

create table froe.cron (
  tenant_id uuid not null,
  key text collate "C" not null,
  workflow_id uuid not null,
  name text,
  created_at_ms bigint not null,
  body text not null,
  primary key (tenant_id, key)
);

create table froe.schedule (
  tenant_id uuid not null,
  key text collate "C" not null,
  workflow_id uuid not null,
  at_ms bigint not null,
  body text not null,
  primary key (tenant_id, key)
);

create index schedule_times on froe.schedule (tenant_id, at_ms, key);

create table froe.rate_limit (
  tenant_id uuid not null,
  key text collate "C" not null,
  body text not null,
  primary key (tenant_id, key)
);

create table froe.batch_buffer (like froe.rate_limit including all);
create table froe.child (like froe.rate_limit including all);
create table froe.chunk (like froe.rate_limit including all);
create table froe.durable_entry (like froe.rate_limit including all);
create table froe.durable_signal (like froe.rate_limit including all);
create table froe.event_paths (like froe.rate_limit including all);
create table froe.event_sweep (like froe.rate_limit including all);
create table froe.gate (like froe.rate_limit including all);
create table froe.idempotency_key (like froe.rate_limit including all);
create table froe.receipt (like froe.rate_limit including all);
create table froe.shared_rule (like froe.rate_limit including all);

-- The one table that applications write to. The owner deletes a row in the commit that creates its run.
create table froe.sql_trigger (like froe.rate_limit including all);
