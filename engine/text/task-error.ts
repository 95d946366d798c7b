/** TypeScript's SDK reports a task's error as JSON with a message and a stack. The others send plain text. */
export function readTaskError(error: string): { message: string; stack?: string } {
  if (!error.startsWith("{")) return { message: error };
  try {
    const { message, stack } = JSON.parse(error) as { message?: unknown; stack?: unknown };
    if (typeof message !== "string") return { message: error };
    return typeof stack === "string" ? { message, stack } : { message };
  } catch {
    return { message: error };
  }
}
