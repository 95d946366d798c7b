// Prints the path of Bun's executable for a platform, such as linux-arm64-musl. The first call fetches it with npm.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";

const root = join(import.meta.dirname, "..");
const name = `@oven/bun-${process.argv[2]?.replace("arm64", "aarch64")}`;
const { packages } = JSON.parse(readFileSync(join(root, "package-lock.json"), "utf8"));
const { version, integrity }: { version: string; integrity: string } = packages[`node_modules/${name}`];
const folder = join(root, ".cache/runtimes", `${name}@${version}`);
const executable = join(folder, "bun");

if (!existsSync(executable)) {
  mkdirSync(folder, { recursive: true });
  const run = (program: string, ...args: string[]) => execFileSync(program, args, { cwd: folder, encoding: "utf8" });
  const tarball = run("npm", "pack", "--loglevel=error", `${name}@${version}`).trim();
  const hash = createHash("sha512").update(readFileSync(join(folder, tarball)));
  if (`sha512-${hash.digest("base64")}` !== integrity)
    throw new Error(`${tarball} is not what package-lock.json pins.`);
  run("tar", "-xzf", tarball);
  renameSync(join(folder, "package/bin/bun"), executable);
  run("rm", "-r", tarball, "package");
}
console.log(executable);
