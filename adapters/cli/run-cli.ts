import process from "node:process";
import { Command, CommanderError } from "commander";
import { Refusal } from "../../engine/refusal.ts";
import manifest from "../../package.json" with { type: "json" };
import { DatabaseSetupError } from "../database/errors.ts";
import { addBackupCommands } from "./commands/backup.ts";
import { addDashboardCommand } from "./commands/dashboard.ts";
import { addDeadLettersCommand } from "./commands/dead-letters.ts";
import { addDoctorCommand } from "./commands/doctor.ts";
import { addEnvCommand } from "./commands/env.ts";
import { addMigrateCommand } from "./commands/migrate.ts";
import { addNodesCommand } from "./commands/nodes.ts";
import { addServeCommand } from "./commands/serve.ts";
import { addServiceCommands } from "./commands/service.ts";
import { addTenantCommands } from "./commands/tenant.ts";
import { addTokenCommands } from "./commands/token.ts";
import { note, print } from "./output.ts";
import { isSidecarCall, runSidecar } from "./sidecar.ts";

const EXIT_FAILED = 1;
const EXIT_BAD_USAGE = 2;

/** Runs one command to its end and returns the exit code. */
export async function runCli(args: string[]): Promise<number> {
  // A reader that has seen enough, such as `head`, is no reason to fail or to stop a server.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
  try {
    await (isSidecarCall(args) ? runSidecar(args) : createProgram().parseAsync(args, { from: "user" }));
    return 0;
  } catch (error) {
    return report(error);
  } finally {
    await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write("", done))));
  }
}

function createProgram(): Command {
  const version = `froe ${manifest.version}`;
  const program = new Command("froe")
    .description(manifest.description)
    .version(version)
    .exitOverride()
    .showHelpAfterError("Add --help to see how this command is used.");
  addServeCommand(program);
  addEnvCommand(program);
  addTokenCommands(program);
  addTenantCommands(program);
  addMigrateCommand(program);
  addNodesCommand(program);
  addDeadLettersCommand(program);
  addDashboardCommand(program);
  addDoctorCommand(program);
  addServiceCommands(program);
  addBackupCommands(program);
  program
    .command("version")
    .description("Print the version")
    .action(() => print(version));
  return program;
}

function report(error: unknown): number {
  // Commander has already printed its error, or the help that was asked for.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT_BAD_USAGE;
  const isExpected = error instanceof Refusal || error instanceof DatabaseSetupError;
  const { message, stack = message } = error instanceof Error ? error : new Error(String(error));
  note(...`error: ${isExpected ? message : stack}`.split("\n"));
  return error instanceof Refusal && error.code === "invalid" ? EXIT_BAD_USAGE : EXIT_FAILED;
}
