import { createHash } from "node:crypto";
import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { createZstdCompress } from "node:zlib";
import { MARK, sealOf } from "./format.ts";

/** `lines` are pieces of text that each end with a line. */
export function writeBackupFile(path: string, lines: AsyncIterable<string>): Promise<void> {
  return pipeline(lines, createZstdCompress(), seal, createWriteStream(path, { mode: 0o600 }));
}

async function* seal(compressed: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const hash = createHash("sha256").update(MARK);
  yield MARK;
  for await (const chunk of compressed) {
    hash.update(chunk);
    yield chunk;
  }
  yield sealOf(hash.digest());
}
