import { expect, test } from "bun:test";
import { startFroe } from "../support/froe.ts";
import { LightClient, LightWorker } from "../support/light-client.ts";
import { eventually } from "../support/wait.ts";

test("finished runs go, and an older live one stays until it has ended too", async () => {
  await using froe = await startFroe({ env: { SERVER_LIMITS_DEFAULT_TENANT_RETENTION_PERIOD: "1s" } });
  using client = new LightClient(froe);
  const [slow, quick] = [await client.putTask("slow"), await client.putTask("quick")];
  using slowWorker = await LightWorker.start(froe, { actions: [slow] });
  using _quickWorker = await LightWorker.start(froe, { actions: [quick], work: () => "{}" });
  const liveId = await client.trigger("slow");
  await client.triggerMany("quick", Array(300).fill("{}"));

  async function listedIds(): Promise<string[]> {
    const { api_url, tenant_id, token } = froe.handshake;
    const url = `${api_url}/api/v1/stable/tenants/${tenant_id}/workflow-runs?since=2000-01-01T00:00:00Z&only_tasks=false`;
    const response = await fetch(url, { headers: { authorization: `Bearer ${token}` } });
    const { rows } = (await response.json()) as { rows: { metadata: { id: string } }[] };
    return rows.map(({ metadata }) => metadata.id);
  }
  await eventually(async () => expect(await listedIds()).toEqual([liveId]));
  await slowWorker.reportCompleted(await slowWorker.assignment());
  await eventually(async () => expect(await listedIds()).toEqual([]));
  await expect(client.run(liveId)).rejects.toThrow(/NOT_FOUND/);
  expect(froe.log()).not.toMatch(/Cannot remove|hit a bug/);
});
