import { BinaryReader } from "@bufbuild/protobuf/wire";
import { GrpcError } from "./status.ts";

/** More than a message of the default size holds of ids. */
const ITEMS_MAX = 200_000;
const ITEM_BYTES_MIN = 2;

/** An empty item is two bytes on the wire and hundreds once decoded, so a request's own items are counted first. */
export function checkItemCount(message: Uint8Array): void {
  if (message.length <= ITEMS_MAX * ITEM_BYTES_MIN) return;
  const reader = new BinaryReader(message);
  let count = 0;
  try {
    for (; reader.pos < reader.len && count <= ITEMS_MAX; count++) {
      const [fieldNumber, wireType] = reader.tag();
      reader.skip(wireType, fieldNumber);
    }
  } catch {
    // Decoding meets the same damage, and names the message.
  }
  if (count > ITEMS_MAX)
    throw new GrpcError("INVALID_ARGUMENT", `The request is over the limit of ${ITEMS_MAX} items.`);
}
