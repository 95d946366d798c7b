import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import type { Figures } from "./figures.ts";
import type { Job, JobMessage } from "./job.ts";
import { scenarioRuntimes } from "./scenarios.ts";

/** A scenario fails when its status stays the same for this long. */
const stallSeconds = 30;
const entryPath = join(import.meta.dirname, "job-main.ts");

/** Node 20 cannot run TypeScript. The bundle goes under node_modules, from where it finds the SDK as published. */
function bundleForNode(): string {
  const path = join(import.meta.dirname, "../node_modules/.cache/froe-bench/job-main.cjs");
  const external = ["@hatchet-dev/*", "graphile-worker", "pg-boss"].map((name) => `--external=${name}`);
  const flags = ["--target=node", "--format=cjs", ...external, `--outfile=${path}`];
  execFileSync(process.execPath, ["build", entryPath, ...flags]);
  return path;
}

/** Runs a job in a process of its own, so that no scenario inherits another's worker, heap or compiled code. */
export async function runJob(job: Job, onStatus: (status: string) => void): Promise<Figures> {
  const onNode = scenarioRuntimes[job.scenario] === "node" && !job.target.library;
  const child = spawn(onNode ? "node" : process.execPath, [onNode ? bundleForNode() : entryPath], {
    stdio: ["ignore", "ignore", "inherit", "ipc"],
    serialization: "json",
  });
  const { promise, resolve, reject } = Promise.withResolvers<Figures>();
  const exited = once(child, "exit").then(([code]) => reject(new Error(`the client exited with ${code}`)), reject);
  let status = "starting";
  const stall = setTimeout(() => reject(new Error(`stuck for ${stallSeconds} s at: ${status}`)), stallSeconds * 1000);
  child.on("message", (message: JobMessage) => {
    if ("figures" in message) return resolve(message.figures);
    if ("error" in message) return reject(new Error(message.error));
    if (message.status !== status) stall.refresh();
    status = message.status;
    onStatus(status);
  });
  child.send(job);
  try {
    return await promise;
  } finally {
    clearTimeout(stall);
    child.kill("SIGKILL");
    await exited;
  }
}
