-- Who may call the engine, and where its nodes can be reached.

-- One row. The secret lives here rather than on a node, so that a token works on every node of this database.
create table froe.installation (
  is_singleton boolean primary key default true check (is_singleton),
  signing_secret bytea not null,
  created_at timestamptz not null default now()
);

create table froe.tenant (
  id uuid primary key,
  name text not null,
  slug text not null unique,
  created_at timestamptz not null default now()
);

-- A row says that a token is valid. The token itself is never stored.
create table froe.api_token (
  id uuid primary key,
  tenant_id uuid not null references froe.tenant,
  name text not null,
  -- A standing token is signed anew for each `froe env` and each handshake, so that those add no rows.
  is_standing boolean not null,
  created_at timestamptz not null default now(),
  expires_at timestamptz not null,
  revoked_at timestamptz
);

create unique index api_token_standing on froe.api_token (tenant_id) where is_standing and revoked_at is null;

-- Written when a node starts and deleted when it stops, so that commands can tell clients where to connect.
create table froe.node_address (
  node_id uuid primary key,
  grpc_address text not null,
  api_url text not null,
  tls_strategy text not null,
  -- Its pub/sub reaches no other node, so none may join it.
  runs_alone boolean not null,
  started_at timestamptz not null default now()
);

-- A sign-in link, until its one use turns it into a browser's session. Only hashes are stored, so a row opens nothing.
create table froe.session (
  secret_hash bytea primary key,
  is_link boolean not null,
  -- Null for one that reaches every tenant.
  tenant_id uuid references froe.tenant,
  is_read_only boolean not null,
  expires_at timestamptz not null
);
