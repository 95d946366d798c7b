import { resolve } from "node:path";
import type { Command } from "commander";
import type { Log } from "../../engine/ports/log.ts";
import { type Addresses, addressesOf, withPublicNames } from "../config/addresses.ts";
import type { Settings } from "../config/settings.ts";
import { createLog } from "../log/create-log.ts";
import { readNodeId } from "../node/node-id.ts";
import type { Operations } from "../node/operations.ts";
import { openOperationChannel } from "../node/storage.ts";
import { note } from "./output.ts";
import { settingsOf } from "./setting-flags.ts";

type AsJson<T> = T extends Date ? string : T extends object ? { [Key in keyof T]: AsJson<T[Key]> } : T;

/** A command's access to its database, whether or not a server holds it. */
export interface Session {
  settings: Settings;
  call<Name extends keyof Operations>(
    name: Name,
    ...args: Parameters<Operations[Name]>
  ): Promise<AsJson<Awaited<ReturnType<Operations[Name]>>>>;
  [Symbol.asyncDispose](): Promise<void>;
}

/** Quieter than a server's, unless a level is asked for. */
export function commandLog(settings: Settings): Log {
  const level = settings.SERVER_LOGGER_LEVEL === "info" ? "warn" : settings.SERVER_LOGGER_LEVEL;
  return createLog({ ...settings, SERVER_LOGGER_LEVEL: level });
}

/** Leaves the schema as it is. */
export async function openBareSession(command: Command, settings = settingsOf(command)): Promise<Session> {
  const channel = await openOperationChannel(settings, commandLog(settings));
  return {
    settings,
    call: ((name: string, ...args: unknown[]) => channel.perform({ name, args })) as Session["call"],
    [Symbol.asyncDispose]: async () => channel.close(),
  };
}

export async function withSession(command: Command, use: (session: Session) => Promise<void>): Promise<void> {
  await using session = await openBareSession(command);
  const { DATABASE_URL, FROE_DATA_DIR } = session.settings;
  // Said aloud, because it may also mean that the command was run in the wrong folder.
  if (await session.call("setUpIfEmpty")) {
    note(`Set up a new Froe database ${DATABASE_URL ? "on the Postgres server" : `in ${resolve(FROE_DATA_DIR)}`}.`);
  }
  await use(session);
}

/** A running server knows its ports. Without one, the settings say where it will listen. */
export async function clientAddresses({ call, settings }: Session): Promise<Addresses> {
  const announced = await call("announcedAddresses", readNodeId(settings.FROE_DATA_DIR) ?? null);
  if (announced) return withPublicNames(settings, announced);
  const addresses = addressesOf(settings);
  note(`No server is running. Going by the settings, it will be at ${addresses.grpcAddress} and ${addresses.apiUrl}.`);
  return addresses;
}
