import { lstatSync, statSync } from "node:fs";
import { rename } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import type { Log } from "../../engine/ports/log.ts";
import { type Database, type DatabaseLocation, openDatabase } from "../database/database.ts";
import { copyLiveFolder } from "../database/embedded/copy-folder.ts";
import { layoutOf } from "../database/embedded/layout.ts";
import { openFolder } from "../database/embedded/open.ts";
import { syncAll } from "../database/sync-files.ts";
import { dump } from "./dump.ts";
import { failure } from "./failure.ts";
import type { OnProgress, Summary } from "./progress.ts";
import { workspaceBeside } from "./workspace.ts";

/** Holds up no server that uses the store. */
export function backUp(location: DatabaseLocation, path: string, log: Log, onProgress?: OnProgress): Promise<Summary> {
  return wholeOrNotAtAll(path, async (draft, workspace) => {
    const database = await (location.kind === "postgres"
      ? openDatabase(location, log)
      : openCopy(location.dataDir, workspace, log));
    return await dump(database, draft, onProgress).finally(database.close);
  });
}

/** On the embedded store, everything else waits until it ends. */
export function backUpDatabase(database: Database, path: string): Promise<Summary> {
  return wholeOrNotAtAll(path, (draft) => dump(database, draft));
}

async function openCopy(dataDir: string, workspace: string, log: Log): Promise<Database> {
  if (!statSync(layoutOf(dataDir).folder, { throwIfNoEntry: false })) {
    throw new Error(`there is no store in ${resolve(dataDir)}. Name one with --data-dir or --database-url`);
  }
  const folder = join(workspace, "postgres");
  await copyLiveFolder(dataDir, folder);
  return await openFolder({ folder, isDurable: false }, log);
}

async function wholeOrNotAtAll(
  path: string,
  write: (draft: string, workspace: string) => Promise<Summary>,
): Promise<Summary> {
  try {
    if (lstatSync(path, { throwIfNoEntry: false })?.isFile() === false) throw new Error("it is not a plain file");
    using workspace = workspaceBeside(path);
    const draft = join(workspace.path, "backup");
    const summary = await write(draft, workspace.path);
    await syncAll([draft]);
    await rename(draft, path);
    await syncAll([dirname(path)]);
    return summary;
  } catch (error) {
    throw failure(`Cannot back up to ${path}`, error);
  }
}
