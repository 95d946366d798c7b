import { rmSync } from "node:fs";
import process from "node:process";

/** Removes the folder when it is disposed of, or when the process exits before that. */
export function removedAtEnd(folder: string): Disposable {
  const remove = () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  process.once("exit", remove);
  return {
    [Symbol.dispose]() {
      process.off("exit", remove);
      remove();
    },
  };
}
