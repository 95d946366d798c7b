/** The TypeScript SDK reports an error as JSON with a message and a stack. The others send text, message first. */
export function readTaskError(text: string): { message: string; trace: string } {
  const { message, stack } = asReport(text);
  if (typeof message === "string") return { message, trace: typeof stack === "string" ? stack : "" };
  const [first = "", ...rest] = text.trim().split("\n");
  return { message: first, trace: rest.join("\n").trim() };
}

function asReport(text: string): { message?: unknown; stack?: unknown } {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    return {};
  }
}
