import { spawn } from "node:child_process";
import { closeSync, openSync, readFileSync } from "node:fs";
import { accepts } from "./ports.ts";
import { eventually } from "./wait.ts";

export interface ServerProcess {
  /** The root of the server's process tree, and the id of its process group. */
  pid: number;
  /** A crash: SIGKILL to the whole group. */
  kill(): Promise<void>;
}

export interface Launch {
  command: string[];
  env?: Record<string, string>;
  logPath: string;
  /** The server is up once this loopback port accepts a connection. */
  port: number;
}

/** The subshell reads a pipe that only this process holds, so the group ends with it even after a kill -9. */
const TETHER = 'exec 3<&0; (read -r _ <&3; kill -KILL 0) & exec "$@" </dev/null 3<&-';
const tethers = new Set<unknown>();

/** Starts a server in a process group of its own, which ends with this process at the latest. */
export async function launch({ command, env, logPath, port }: Launch): Promise<ServerProcess> {
  const output = openSync(logPath, "a");
  const child = spawn("/bin/sh", ["-c", TETHER, "sh", ...command], {
    env: { PATH: `${process.env.PATH}:/usr/sbin`, ...env },
    stdio: ["pipe", output, output],
    detached: true,
  });
  closeSync(output);
  child.unref();
  tethers.add(child);
  const { pid } = child;
  const isRunning = () => child.exitCode === null && child.signalCode === null;
  await eventually(async () => !isRunning() || accepts(port), { timeoutMs: 120_000, what: `${command[0]} to listen` });
  if (!pid || !isRunning()) throw new Error(`${command[0]} did not start:\n${readFileSync(logPath, "utf8")}`);
  return {
    pid,
    async kill() {
      if (!tethers.delete(child)) return;
      process.kill(-pid, "SIGKILL");
      await eventually(async () => !isRunning() && !(await accepts(port)), { what: `${command[0]} to end` });
    },
  };
}

/** A server that can be crashed and started again on the same port and data. */
export interface Restartable {
  readonly pid: number;
  stop(): Promise<void>;
  start(): Promise<void>;
  restart(): Promise<void>;
}

export async function restartable(run: () => Promise<ServerProcess>): Promise<Restartable> {
  let running = await run();
  const stop = () => running.kill();
  const start = async () => {
    running = await run();
  };
  return {
    get pid() {
      return running.pid;
    },
    stop,
    start,
    restart: () => stop().then(start),
  };
}
