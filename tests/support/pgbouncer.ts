import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { accepts, freePort } from "./ports.ts";
import { runUnprivileged, serverDir } from "./postgres.ts";
import { eventually } from "./wait.ts";

export interface Pooler {
  /** The same database and login, reached through the pooler. */
  url: string;
  stop(): Promise<void>;
}

const DEBIAN_BINARY = "/usr/sbin/pgbouncer";

/** Starts PgBouncer in transaction mode in front of `databaseUrl`. It ends with the test process at the latest. */
export async function startPgbouncer(databaseUrl: string): Promise<Pooler> {
  const url = new URL(databaseUrl);
  const dir = serverDir("pgbouncer");
  const port = await freePort();
  const pidFile = join(dir, "pgbouncer.pid");
  writeFileSync(join(dir, "users.txt"), `"${url.username}" "${url.password}"\n`);
  // Rotating over few server connections makes anything that leans on a session fail at once.
  const settings = `[databases]
* = host=${url.hostname} port=${url.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = ${dir}/users.txt
logfile = ${dir}/pgbouncer.log
pidfile = ${pidFile}
pool_mode = transaction
default_pool_size = 5
server_round_robin = 1
`;
  writeFileSync(join(dir, "pgbouncer.ini"), settings);
  await runUnprivileged(existsSync(DEBIAN_BINARY) ? DEBIAN_BINARY : "pgbouncer", "-d", join(dir, "pgbouncer.ini"));
  await eventually(() => accepts(port), { what: "PgBouncer to listen" });

  url.port = String(port);
  return {
    url: url.href,
    async stop() {
      process.kill(Number(readFileSync(pidFile, "utf8")), "SIGKILL");
      rmSync(pidFile);
      await eventually(async () => !(await accepts(port)), { what: "PgBouncer to stop" });
    },
  };
}
