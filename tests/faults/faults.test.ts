import { afterAll, describe, setDefaultTimeout } from "bun:test";
import { shortSoakCase } from "../soak/short.ts";
import { killAllFroes, STORES } from "../support/froe.ts";
import { killCases } from "./kills.ts";
import { recoveryCases } from "./recovery.ts";

setDefaultTimeout(300_000);
afterAll(killAllFroes);

// Most cases wait out the 30 seconds after which a worker counts as dead, so they share a file and wait together.
describe.concurrent.each([...STORES])("on %s", (store) => {
  killCases(store);
  recoveryCases(store);
  if (store === "embedded") shortSoakCase();
});
