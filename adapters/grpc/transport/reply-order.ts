import type { Http2Session } from "node:http2";
import process from "node:process";

/** `isAlone` says that its connection has no other reply to share a write with. */
type Reply = (isAlone: boolean) => void;

const waiting = new Map<Http2Session | undefined, Reply[]>();

/**
 * Bun writes to a socket each time that it turns to another connection, and a commit answers many calls at once. So
 * replies go out connection by connection, each in a tick of its own, which their streams end within.
 */
export function replyInTurn(session: Http2Session | undefined, reply: Reply): void {
  if (waiting.size === 0) process.nextTick(sendToNext);
  const replies = waiting.get(session);
  if (replies) replies.push(reply);
  else waiting.set(session, [reply]);
}

function sendToNext(): void {
  const [session, replies = []] = waiting.entries().next().value ?? [];
  waiting.delete(session);
  const hasMore = waiting.size > 0;
  for (const reply of replies) reply(replies.length === 1);
  if (hasMore) process.nextTick(sendToNext);
}
