import { status as Code, type ServiceError } from "@grpc/grpc-js";
import type { Froe } from "../support/froe.ts";
import { LightClient, RunStatus } from "../support/light-client.ts";
import type { FinalRead } from "./records.ts";

export async function readApi({ handshake }: Froe, path: string): Promise<unknown> {
  const headers = { authorization: `Bearer ${handshake.token}` };
  const response = await fetch(`${handshake.api_url}/api/v1/stable/${path}`, { headers });
  if (!response.ok) throw new Error(`${path} answered ${response.status}: ${await response.text()}`);
  return response.json();
}

/** Includes the runs that no client or worker has heard of. */
export async function unfinishedRunIds(node: Froe): Promise<string[]> {
  const filter = "since=2020-01-01T00:00:00Z&statuses=QUEUED&statuses=RUNNING";
  return (await readApi(node, `tenants/${node.handshake.tenant_id}/workflow-runs/external-ids?${filter}`)) as string[];
}

export async function readRuns(node: Froe, runIds: Iterable<string>): Promise<Record<string, FinalRead>> {
  using client = new LightClient(node);
  const reads: Record<string, FinalRead> = {};
  for (const runId of runIds) {
    const run = await client.run(runId).catch((error: ServiceError) => {
      if (error.code !== Code.NOT_FOUND) throw error;
    });
    if (!run) continue;
    const completed = Object.values(run.taskRuns).filter(({ status }) => status === RunStatus.COMPLETED);
    const outputs = completed.map(({ readableId, output }) => [
      readableId,
      JSON.parse(new TextDecoder().decode(output)),
    ]);
    reads[runId] = { status: run.done ? RunStatus[run.status] : "RUNNING", outputs: Object.fromEntries(outputs) };
  }
  return reads;
}
