import { randomInt } from "node:crypto";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { connect, createServer } from "node:net";

/** Below the ports that the system gives to outgoing connections, which could take one while its server restarts. */
const PORT_MIN = 10_000;
const PORT_END = 32_000;

/** A loopback port that is free now. Test processes run side by side, so each holds its numbers by their UDP twins. */
export async function freePort(): Promise<number> {
  const port = randomInt(PORT_MIN, PORT_END);
  const claim = createSocket("udp4").unref();
  try {
    await once(claim.bind(port, "127.0.0.1"), "listening");
    const server = createServer().listen(port, "127.0.0.1");
    await once(server, "listening");
    await once(server.close(), "close");
    return port;
  } catch (error) {
    claim.close();
    if ((error as NodeJS.ErrnoException).code === "EADDRINUSE") return freePort();
    throw error;
  }
}

/** Whether anything listens on this loopback port. */
export function accepts(port: number): Promise<boolean> {
  const socket = connect(port, "127.0.0.1");
  return once(socket, "connect")
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}
