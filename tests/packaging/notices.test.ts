import { expect, test } from "bun:test";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";

const root = join(import.meta.dirname, "../..");

test("THIRD-PARTY-NOTICES.md is what scripts/notices.ts prints", () => {
  const notices = execFileSync(process.execPath, ["scripts/notices.ts"], { cwd: root, encoding: "utf8" });
  for (const part of ["pglite", "react-dom", "PostgreSQL", "Bun"])
    expect(notices).toMatch(new RegExp(`^##.*${part}`, "m"));
  expect(readFileSync(join(root, "THIRD-PARTY-NOTICES.md"), "utf8")).toBe(notices);
});
