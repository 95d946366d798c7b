import { measureBackup } from "./backup.ts";
import { measureUpkeep } from "./upkeep.ts";

const [what, first, second] = process.argv.slice(2);
if (what === "postgres" || what === "embedded") await measureBackup(what, Number(first ?? 1_000_000));
else if (what === "upkeep") await measureUpkeep(Number(first ?? 120), Number(second ?? 0));
else {
  console.error("Usage: bun bench/storage/main.ts postgres [runs] | embedded [runs] | upkeep [seconds] [stored runs]");
  process.exit(2);
}
