import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { freePort } from "./ports.ts";
import { freshDatabaseUrl } from "./postgres.ts";
import { tempDir } from "./temp.ts";
import { eventually } from "./wait.ts";

export const STORES = ["embedded", "postgres"] as const;
export type Store = (typeof STORES)[number];
type Env = Record<string, string>;

export const froeBinary = resolve(process.env.FROE_TEST_BINARY ?? join(import.meta.dirname, "../../dist/froe"));

export interface Handshake {
  token: string;
  tenant_id: string;
  grpc_address: string;
  api_url: string;
}

export interface Outcome {
  /** Null if a signal ended the process. */
  code: number | null;
  stdout: string;
  stderr: string;
}

export interface FroeProcess {
  child: ChildProcess;
  /** Grows while the process runs. */
  output: Omit<Outcome, "code">;
  exited: Promise<Outcome>;
}

const children = new Set<ChildProcess>();

/** For an `afterAll` or `afterEach`, so that a failed test leaves no server behind. */
export function killAllFroes(): void {
  for (const child of children) child.kill("SIGKILL");
}
process.on("exit", killAllFroes);

/** The process sees only `env`, so the developer's own DATABASE_URL never reaches it. */
export function spawnFroe(
  args: string[],
  { env = {}, cwd, binary = froeBinary }: { env?: Env; cwd?: string; binary?: string } = {},
): FroeProcess {
  if (!existsSync(binary)) throw new Error(`${binary} does not exist. Run ./compile.sh first.`);
  const child = spawn(binary, args, { env, cwd: cwd ?? tempDir("cwd") });
  children.add(child);
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text: string) => {
      output[name] += text;
    });
  }
  const exited = once(child, "close").then(([code]) => ({ code, ...output }));
  return { child, output, exited: exited.finally(() => children.delete(child)) };
}

export function runFroe(...args: Parameters<typeof spawnFroe>): Promise<Outcome> {
  return spawnFroe(...args).exited;
}

/** Fails with the process's log if it exits first. */
export async function awaitHandshake({ output, exited }: FroeProcess, path: string): Promise<Handshake> {
  let hasExited = false;
  exited.then(() => {
    hasExited = true;
  });
  await eventually(() => hasExited || existsSync(path), {
    what: "Froe's handshake",
    intervalMs: 10,
    timeoutMs: 60_000,
  });
  if (hasExited) throw new Error(`Froe exited before it was ready:\n${output.stderr}`);
  return JSON.parse(readFileSync(path, "utf8"));
}

export interface FroeOptions {
  /** Default: embedded. "postgres" takes a fresh database on the test process's shared server. */
  store?: Store;
  /** Overrides `store`. Two servers with the same URL are two nodes of one installation. */
  databaseUrl?: string;
  dataDir?: string;
  env?: Env;
}

/** One node of the compiled binary. Its ports and data stay the same from start to start. */
export class Froe {
  /** May be changed between starts. */
  binary = froeBinary;
  #process: FroeProcess | undefined;
  #handshake: Handshake | undefined;
  #earlierLog = "";
  readonly #handshakeFile = join(tempDir("handshake"), "handshake.json");

  constructor(
    readonly dataDir: string,
    readonly databaseUrl: string | undefined,
    readonly grpcPort: number,
    readonly apiPort: number,
    /** May be changed between starts. */
    readonly env: Env,
  ) {}

  get handshake(): Handshake {
    if (!this.#handshake) throw new Error("Froe has not been started");
    return this.#handshake;
  }

  get pid(): number {
    if (!this.#process?.child.pid) throw new Error("Froe has not been started");
    return this.#process.child.pid;
  }

  /** Resolves when the process of the latest start has ended. */
  get exited(): Promise<unknown> {
    return Promise.resolve(this.#process?.exited);
  }

  /** What any SDK needs to reach a plaintext server as the default tenant. */
  get sdkEnv(): Env {
    return {
      HATCHET_CLIENT_TOKEN: this.handshake.token,
      HATCHET_CLIENT_TLS_STRATEGY: "none",
      HATCHET_CLIENT_HOST_PORT: this.handshake.grpc_address,
      HATCHET_CLIENT_API_URL: this.handshake.api_url,
      HATCHET_CLIENT_SERVER_URL: this.handshake.api_url,
    };
  }

  /** Everything that it has printed, over all its starts. */
  log(): string {
    const { stdout = "", stderr = "" } = this.#process?.output ?? {};
    return this.#earlierLog + stdout + stderr;
  }

  /** Resolves once it can serve. */
  async start(): Promise<void> {
    this.#earlierLog = this.log();
    rmSync(this.#handshakeFile, { force: true });
    const ports = ["--grpc-port", `${this.grpcPort}`, "--api-port", `${this.apiPort}`];
    this.#process = this.#spawn(["serve", ...ports, "--handshake-file", this.#handshakeFile]);
    this.#handshake = await awaitHandshake(this.#process, this.#handshakeFile);
  }

  /** Resolves with the exit code. */
  async stop(signal: NodeJS.Signals = "SIGTERM"): Promise<number | null> {
    this.#process?.child.kill(signal);
    return (await this.#process?.exited)?.code ?? null;
  }

  async kill(): Promise<void> {
    await this.stop("SIGKILL");
  }

  async restart(signal: NodeJS.Signals = "SIGTERM"): Promise<void> {
    await this.stop(signal);
    await this.start();
  }

  /** Runs a command, such as `cli("token", "list")`, on this node's store. */
  cli(...args: string[]): Promise<Outcome> {
    return this.#spawn(args).exited;
  }

  /** The trimmed output of a command that must succeed. */
  async cliOutput(...args: string[]): Promise<string> {
    const { code, stdout, stderr } = await this.cli(...args);
    if (code !== 0) throw new Error(`froe ${args.join(" ")} exited with ${code}:\n${stderr}`);
    return stdout.trim();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.kill();
  }

  #spawn(args: string[]): FroeProcess {
    const database = this.databaseUrl ? ["--database-url", this.databaseUrl] : [];
    return spawnFroe([...args, "--data-dir", this.dataDir, ...database], { env: this.env, binary: this.binary });
  }
}

/** A node that has not been started yet. */
export async function prepareFroe({ store, databaseUrl, dataDir, env = {} }: FroeOptions = {}): Promise<Froe> {
  const url = databaseUrl ?? (store === "postgres" ? await freshDatabaseUrl() : undefined);
  return new Froe(dataDir ?? tempDir("data"), url, await freePort(), await freePort(), { ...env });
}

export async function startFroe(options: FroeOptions = {}): Promise<Froe> {
  const froe = await prepareFroe(options);
  await froe.start();
  return froe;
}
