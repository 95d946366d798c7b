export { cancel, replay } from "./bulk.ts";
export { connect } from "./connect.ts";
export { showWorkers, showWorkflows } from "./fleet.ts";
export { showLogs } from "./logs.ts";
export { showRun, showRuns } from "./show.ts";
export { start } from "./start.ts";
export { showStatus } from "./status.ts";
export { waitForRun } from "./wait.ts";
export { explain } from "./why.ts";
