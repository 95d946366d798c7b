/** Codes of the driver, of sockets, and of Postgres's classes for lost connections, exhaustion and shutdown. */
const OUTAGE_CODE = /^(CONNECT|QUERY_TIMEOUT|ECONN|EPIPE|ETIMEDOUT|EHOSTUNREACH|ENOTFOUND|08|53|57P)/;

export const OUTAGE_MESSAGE = "the database is unreachable or too slow: try again";

/** Whether a query that threw this is worth the caller's trying again. */
export function isDatabaseOutage(error: unknown): boolean {
  return error instanceof Error && "code" in error && OUTAGE_CODE.test(String(error.code));
}
