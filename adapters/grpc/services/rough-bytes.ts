const VALUE_BYTES = 16;

/** About what a message takes in memory. */
export function roughBytes(value: unknown): number {
  if (typeof value === "string" || value instanceof Uint8Array) return VALUE_BYTES + value.length;
  if (typeof value !== "object" || value === null) return VALUE_BYTES;
  let bytes = VALUE_BYTES;
  for (const member of Object.values(value)) bytes += roughBytes(member);
  return bytes;
}
