import type { Buffer } from "node:buffer";
import {
  create,
  type DescMessage,
  fromBinary,
  type Message,
  type MessageInitShape,
  toBinary,
} from "@bufbuild/protobuf";
import { configureTextEncoding, getTextEncoding } from "@bufbuild/protobuf/wire";
import { checkItemCount } from "./count-items.ts";
import { decodePlain, encodePlain } from "./plain-codec.ts";
import { GrpcError } from "./status.ts";

// proto3 refuses a string that is not UTF-8. A report refused for one bad byte in its error text would strand a run.
const { decodeUtf8, ...textEncoding } = getTextEncoding();
configureTextEncoding({ ...textEncoding, decodeUtf8: (bytes) => decodeUtf8(bytes, false) });

export function decode(schema: DescMessage, bytes: Buffer): Message {
  try {
    checkItemCount(schema, bytes);
    return decodePlain(schema, bytes) ?? fromBinary(schema, bytes);
  } catch (error) {
    if (error instanceof GrpcError) throw error;
    throw new GrpcError("INVALID_ARGUMENT", `The request is not a valid ${schema.name} message.`);
  }
}

/** Copy the bytes before the next call. */
export function encode(schema: DescMessage, fields: MessageInitShape<DescMessage>): Uint8Array {
  return encodePlain(schema, fields) ?? toBinary(schema, create(schema, fields));
}
