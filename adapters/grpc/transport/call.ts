import type { Buffer } from "node:buffer";
import { on } from "node:events";
import type { OutgoingHttpHeaders, ServerHttp2Stream } from "node:http2";
import type { Message } from "@bufbuild/protobuf";
import type { Log } from "../../../engine/ports/log.ts";
import { decode, encode } from "./codec.ts";
import { FrameReader, writeFrame } from "./frames.ts";
import type { AnyResponse, Route } from "./routes.ts";
import { errorTrailers, GrpcError, OK_TRAILERS } from "./status.ts";

const RESPONSE_HEADERS = { ":status": 200, "content-type": "application/grpc", "grpc-accept-encoding": "gzip" };
const WITH_TRAILERS = { waitForTrailers: true, sendDate: false };
/** A handler that reads slowly pauses the peer once this many chunks wait. */
const UNREAD_CHUNKS_MAX = 16;

export interface CallSettings {
  messageBytesMax: number;
  log: Log;
}

/** Ends a call that has sent nothing yet. */
export function refuseCall(stream: ServerHttp2Stream, trailers: OutgoingHttpHeaders): void {
  if (isGone(stream)) return;
  stream.respond({ ...RESPONSE_HEADERS, ...trailers }, { endStream: true });
  stream.resume();
}

export function isGone(stream: ServerHttp2Stream): boolean {
  return stream.destroyed || stream.closed;
}

/** One authenticated call: messages in and out of an HTTP/2 stream, and then a status. */
export class Call {
  readonly #frames: FrameReader;
  #finished = false;

  constructor(
    readonly stream: ServerHttp2Stream,
    private readonly route: Route,
    encoding: string | undefined,
    private readonly settings: CallSettings,
  ) {
    this.#frames = new FrameReader(encoding, settings.messageBytesMax);
  }

  get isOver(): boolean {
    return this.#finished || isGone(this.stream);
  }

  /** Hands over the call's only request once the peer has finished sending. A throw fails the call. */
  readOne(onRequest: (request: Message) => void): void {
    let bytes: Buffer | undefined;
    this.stream.on("data", (chunk: Buffer) => {
      if (this.#finished) return;
      try {
        if (bytes) throw notOneRequest();
        this.#frames.push(chunk);
        bytes = this.#frames.next();
      } catch (error) {
        this.fail(error);
      }
    });
    this.stream.on("end", () => {
      if (this.isOver) return;
      try {
        if (bytes && this.#frames.next()) throw notOneRequest();
        this.#frames.finish();
        if (!bytes) throw notOneRequest();
        onRequest(decode(this.route.input, bytes));
      } catch (error) {
        this.fail(error);
      }
    });
  }

  async *readMany(signal: AbortSignal): AsyncIterable<Message> {
    for await (const [chunk] of on(this.stream, "data", { signal, close: ["end"], highWaterMark: UNREAD_CHUNKS_MAX })) {
      this.#frames.push(chunk);
      for (let bytes = this.#frames.next(); bytes && !signal.aborted; bytes = this.#frames.next()) {
        yield decode(this.route.input, bytes);
      }
    }
    this.#frames.finish();
  }

  /** Sends a unary call's response and its OK. */
  reply(response: AnyResponse): void {
    if (this.isOver) return;
    try {
      const frame = this.#frame(response);
      this.sendHeaders();
      this.#finish(OK_TRAILERS, frame);
    } catch (error) {
      this.fail(error);
    }
  }

  sendHeaders(): void {
    this.stream.respond(RESPONSE_HEADERS, WITH_TRAILERS);
  }

  send(response: AnyResponse): boolean {
    return !this.isOver && this.stream.write(this.#frame(response));
  }

  succeed(): void {
    if (!this.isOver) this.#finish(OK_TRAILERS);
  }

  fail(error: unknown): void {
    const trailers = errorTrailers(error, this.route.path, this.settings.log);
    if (this.isOver) return;
    if (this.stream.headersSent) this.#finish(trailers);
    else refuseCall(this.stream, trailers);
    this.#finished = true;
  }

  #frame(response: AnyResponse): Buffer {
    return writeFrame(encode(this.route.output, response), this.settings.messageBytesMax);
  }

  #finish(trailers: OutgoingHttpHeaders, lastFrame?: Buffer): void {
    this.#finished = true;
    this.stream.on("wantTrailers", () => {
      if (!isGone(this.stream)) this.stream.sendTrailers(trailers);
    });
    this.stream.end(lastFrame);
  }
}

function notOneRequest(): GrpcError {
  return new GrpcError("INVALID_ARGUMENT", "This method takes exactly one request message.");
}
