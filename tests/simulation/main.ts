import { Command } from "commander";
import { simulate } from "./simulate.ts";

const PROGRESS_SEEDS = 250;

const options = new Command("simulate")
  .description("Runs seeded simulations of a whole cluster under faults, and stops at the first that fails.")
  .option("--from <seed>", "the first seed", Number, 1)
  .option("--count <number>", "how many seeds to run", Number, Number.POSITIVE_INFINITY)
  .option("--minutes <number>", "how long to run at most (default: 1, unless a count is given)", Number)
  .option("--trace", "print every event")
  .parse()
  .opts<{ from: number; count: number; minutes?: number; trace?: boolean }>();

const { minutes = Number.isFinite(options.count) ? Number.POSITIVE_INFINITY : 1 } = options;
const endMs = performance.now() + minutes * 60_000;
let seed = options.from;
for (; seed < options.from + options.count && performance.now() < endMs; seed++) {
  const { violations } = await simulate(seed, options.trace ? console.log : undefined);
  if (violations.length > 0) {
    console.log(
      `Seed ${seed} failed ${violations[0]}\nReplay it: npm run simulate -- --from ${seed} --count 1 --trace`,
    );
    process.exit(1);
  }
  if (seed % PROGRESS_SEEDS === 0) console.error(`Seed ${seed} passed.`);
}
console.log(`${seed - options.from} seeds passed, from ${options.from} on.`);
