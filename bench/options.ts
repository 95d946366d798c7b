import { Command, InvalidArgumentError, Option } from "commander";
import { engineNames } from "./engines/engines.ts";
import { type Scenario, scenarios } from "./scenarios.ts";

const secondsMax = 3600;

export interface Options {
  engines: string[];
  scenarios: Scenario[];
  seconds: number;
  save?: string;
  compare?: string;
  plot: string;
  externalName: string;
  enginePids?: number[];
  backingPids?: number[];
  databaseUrl?: string;
}

function listOf<Item>(parseItem: (text: string) => Item): (text: string) => Item[] {
  return (text) => text.split(",").map((item) => parseItem(item.trim().toLowerCase()));
}

function oneOf(names: string[]): (text: string) => string {
  return (text) => {
    if (!names.includes(text)) throw new InvalidArgumentError(`"${text}" is not one of: ${names.join(", ")}.`);
    return text;
  };
}

function parsePid(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError(`"${text}" is not a process id.`);
  return Number(text);
}

function parseSeconds(text: string): number {
  const seconds = Number(text);
  if (!(seconds >= 1 && seconds <= secondsMax)) throw new InvalidArgumentError(`Give 1 to ${secondsMax} seconds.`);
  return seconds;
}

function namesOption(flags: string, names: string[], defaults: string[]): Option {
  const option = new Option(flags, `comma-separated, from: ${names.join(", ")}`);
  return option.argParser(listOf(oneOf(names))).default(defaults, defaults.join(","));
}

export function parseOptions(): Options {
  return new Command("bench")
    .description("Measures engines one after another, and prints a Markdown table with ratios to its first column.")
    .addOption(
      namesOption("--engines <names>", engineNames, ["null", "postgres", "embedded", "graphile-worker", "pg-boss"]),
    )
    .addOption(namesOption("--scenarios <names>", scenarios, scenarios))
    .option("--seconds <number>", "how long each scenario measures", parseSeconds, 15)
    .option("--save <file>", "also write the table's figures as JSON")
    .option("--plot <file>", "where to write the plot, as SVG", "dist/bench.svg")
    .option("--compare <file>", "start the table with the columns of an earlier --save")
    .optionsGroup('The "external" engine, whose token is read from HATCHET_CLIENT_TOKEN:')
    .option("--external-name <name>", "the heading of its column", "External")
    .option("--engine-pids <pids>", "its own processes; their descendants count too", listOf(parsePid))
    .option("--backing-pids <pids>", "the processes of its database and broker", listOf(parsePid))
    .option("--database-url <url>", "its database, as a superuser, with pg_stat_statements loaded")
    .parse()
    .opts<Options>();
}
