-- Stored topics: ordered logs of messages that belong to no run.

-- A publisher holds this row's lock until it commits, so positions become visible in order and without holes.
create table froe.topic (
  -- New each time a name comes into use, so that no cursor outlives its topic.
  id uuid primary key default gen_random_uuid(),
  tenant_id uuid not null,
  -- Messages count from 1.
  last_position bigint not null default 0,
  -- A subscriber without a cursor starts after it.
  reset_position bigint not null default 0,
  created_at_ms bigint not null,
  published_at_ms bigint not null,
  namespace text collate "C" not null,
  name text collate "C" not null,
  unique (tenant_id, namespace, name)
);

create index topic_expiry on froe.topic (published_at_ms);

create table froe.topic_message (
  topic_id uuid not null,
  tenant_id uuid not null,
  position bigint not null,
  -- Never falls within a topic, so expiry takes messages from its start.
  created_at_ms bigint not null,
  -- In place of the payload, which is then empty.
  upload_id uuid,
  payload bytea not null,
  primary key (topic_id, position)
);

create index topic_message_expiry on froe.topic_message (created_at_ms, position);

-- How far each producer has got, which makes a repeated publish harmless.
create table froe.topic_producer (
  topic_id uuid not null,
  tenant_id uuid not null,
  next_sequence bigint not null,
  published_at_ms bigint not null,
  id text collate "C" not null,
  primary key (topic_id, id)
);

create index topic_producer_expiry on froe.topic_producer (published_at_ms);

-- A payload too large for a gRPC message.
create table froe.topic_upload (
  id uuid primary key default gen_random_uuid(),
  tenant_id uuid not null,
  -- When it began, or was last published.
  used_at_ms bigint not null,
  -- Null while its parts are being written or removed.
  bytes integer
);

create index topic_upload_expiry on froe.topic_upload (used_at_ms);

create table froe.topic_upload_part (
  upload_id uuid not null,
  tenant_id uuid not null,
  number integer not null,
  content bytea not null,
  primary key (upload_id, number)
);

-- Compressing would hold up the embedded database for longer than writing does.
alter table froe.topic_message alter payload set storage external;
alter table froe.topic_upload_part alter content set storage external;
