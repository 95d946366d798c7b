import { type Stats, statSync } from "node:fs";
import process from "node:process";

/**
 * Makes root act as the folder's owner until the returned function is called, so that it leaves no file there which
 * the owner cannot open, and follows no link that the owner could not. Does nothing for any other user.
 */
export function actAsOwnerOf(folder: string): () => void {
  const owner = process.geteuid?.() === 0 ? statsOf(folder) : undefined;
  if (!owner || owner.uid === 0) return () => {};

  const groupId = Number(process.getegid?.());
  const becomeRootAgain = () => {
    process.seteuid?.(0);
    process.setegid?.(groupId);
  };
  process.setegid?.(owner.gid);
  process.seteuid?.(owner.uid);
  // A copy that root keeps out of its owner's reach is root's to use.
  if (!statsOf(folder)) becomeRootAgain();
  return becomeRootAgain;
}

function statsOf(path: string): Stats | undefined {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}
