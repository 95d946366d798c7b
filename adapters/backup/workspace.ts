import { lstatSync, mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import process from "node:process";
import { tryLock } from "../database/file-lock.ts";
import { removedAtEnd } from "./removed-at-end.ts";

const LOCK_NAME = "froe-lock";

/** A private folder on the same disk as the file. It replaces the one that a killed backup of that file left. */
export function workspaceBeside(file: string): { path: string } & Disposable {
  const path = `${file}.partial`;
  if (!statSync(dirname(file), { throwIfNoEntry: false })) throw new Error("its folder does not exist");
  mkdirSync(path, { recursive: true, mode: 0o700 });
  const stats = lstatSync(path);
  const names = readdirSync(path);
  const isPrivate = stats.isDirectory() && stats.uid === process.geteuid?.() && (stats.mode & 0o077) === 0;
  if (!isPrivate || (names.length > 0 && !names.includes(LOCK_NAME))) throw new Error(`${path} is in the way`);

  const lock = tryLock(join(path, LOCK_NAME));
  if (!lock) throw new Error("another backup is writing it");
  const parts = new DisposableStack();
  parts.use(lock);
  parts.use(removedAtEnd(path));
  for (const name of names) if (name !== LOCK_NAME) rmSync(join(path, name), { recursive: true });
  return { path, [Symbol.dispose]: () => parts.dispose() };
}
