import { z } from "zod";
import { digest } from "../../../engine/text/digest.ts";

const HEADLINE_LENGTH = 300;
/** Words with a digit, such as ids, counts and times. A status code is part of the cause, and stays. */
const PARTICULAR = /(?<![\w-])(?<!(?:http|status|code)\W{1,3})[\w-]*\d[\w-]*/gi;

const serializedError = z.object({ message: z.string() });

/** Failures of one task share a key when the first lines of their errors differ only in particulars. */
export function kindOfFailure(taskName: string, error: string): { key: string; headline: string } {
  const [line = ""] = messageOf(error).trimStart().slice(0, HEADLINE_LENGTH).split("\n", 1);
  const headline = line.trimEnd();
  return { key: digest(`${taskName}\n${headline.replace(PARTICULAR, "#")}`), headline };
}

/** The TypeScript SDK sends JSON with a message and a stack. The others send plain text. */
function messageOf(error: string): string {
  if (!error.startsWith("{")) return error;
  try {
    return serializedError.parse(JSON.parse(error)).message;
  } catch {
    return error;
  }
}
