import { afterAll, beforeAll, describe, setDefaultTimeout } from "bun:test";
import { join } from "node:path";
import { startFroe } from "../../support/froe.ts";
import { buildGo, GO_BUILD_TIMEOUT_MS } from "../../support/go.ts";
import { freePort } from "../../support/ports.ts";
import { startPython } from "../../support/python.ts";
import { type Env, type Program, startProgram } from "../../support/sdk-process.ts";
import { tempDir } from "../../support/temp.ts";
import { sharedStage } from "../flow/shared-stage.ts";
import { testForeignCases } from "../foreign-cases.ts";
import { typescriptCases } from "./typescript.ts";

setDefaultTimeout(GO_BUILD_TIMEOUT_MS);

const source = (path: string) => join(import.meta.dirname, path);
const pythonCases = source("python/cases.py");
const topicCases = source("python/topics.py");
const goCases = ["go/resources_test.go", "go/runs_test.go"].map(source);

const froe = await startFroe({
  env: {
    SERVER_OBSERVABILITY_ENABLED: "true",
    SERVER_PROMETHEUS_ENABLED: "true",
    SERVER_PROMETHEUS_ADDRESS: `127.0.0.1:${await freePort()}`,
  },
});
const programs: Record<string, Program> = {};

/** Each program has a tenant of its own, so its lists hold only what it made. */
async function launch(name: string, start: (env: Env) => Promise<Program>): Promise<void> {
  await froe.cliOutput("tenant", "create", name);
  const token = await froe.cliOutput("token", "create", "--tenant", name);
  programs[name] = await start({ ...froe.sdkEnv, HATCHET_CLIENT_TOKEN: token });
}

async function startGo(env: Env): Promise<Program> {
  const executable = await buildGo([source("go/support_test.go"), ...goCases], { test: true });
  return startProgram([executable, "-test.v", "-test.parallel=50", "-test.timeout=2m"], { env, cwd: tempDir("go") });
}

beforeAll(async () => {
  await Promise.all([
    launch("python-2", (env) => startPython([pythonCases], env)),
    launch("python-1", (env) => startPython([pythonCases], env, "1.43.1")),
    launch("topics", (env) => startPython([topicCases], env)),
    launch("go", startGo),
  ]);
});

afterAll(async () => {
  await Promise.all(Object.values(programs).map((program) => program.kill()));
  await froe.stop();
});

describe.each(["python-2", "python-1"])("the clients of the SDK for %s", (name) => {
  testForeignCases(pythonCases, /(?<=^def )test_\w+/gm, () => programs[name] as Program);
});

describe("the topics of the SDK for python-2", () => {
  testForeignCases(topicCases, /(?<=^async def )test_\w+/gm, () => programs.topics as Program);
});

describe("the clients of the Go SDK", () => {
  for (const file of goCases) testForeignCases(file, /(?<=^func )Test\w+(?=\(t )/gm, () => programs.go as Program);
});

// Last, as its stage stops the server.
describe.concurrent("the clients of the TypeScript SDK", () => typescriptCases(sharedStage(froe)));
