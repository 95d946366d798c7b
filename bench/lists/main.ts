import { startFroe } from "../../tests/support/froe.ts";
import { startDatabase } from "../engines/froe.ts";
import { measurePollingCost, timePages } from "./dashboard.ts";
import { fill } from "./fill.ts";
import { timeQuickReads, timeTriggers } from "./measure.ts";

const [store, countText = store === "embedded" ? "300000" : "1000000"] = process.argv.slice(2);
const runCount = Number(countText);
if ((store !== "postgres" && store !== "embedded") || !Number.isInteger(runCount) || runCount < 2_000) {
  console.error("Usage: bun bench/lists/main.ts postgres | embedded [runs, 2000 at least]");
  process.exit(2);
}

await using servers = new AsyncDisposableStack();
const database = store === "postgres" ? await startDatabase(servers) : undefined;
const froe = servers.use(await startFroe({ databaseUrl: database?.url }));
const history = await fill(froe, runCount, database?.meterUrl);
await froe.start();
console.log(`The dashboard among ${runCount} runs`);
await timePages(froe);
await measurePollingCost(froe);
console.log(`Reads among ${runCount} runs`);
await timeQuickReads(froe, history);
console.log("A lone trigger beside a heavy read");
await timeTriggers(froe);
