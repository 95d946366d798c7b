import type { Log } from "../../engine/ports/log.ts";
import type { Settings } from "../config/settings.ts";
import { choosePairing, type PubSubChoice, type QueueChoice } from "../messaging/pairing.ts";
import { RabbitConnection } from "../messaging/rabbitmq-connection.ts";
import { refuseSingleRole } from "../node/open-links.ts";
import { openNatsTransport } from "../pubsub/nats.ts";
import { type Finding, ok, problem } from "./finding.ts";

export async function checkBrokers(settings: Settings, log: Log): Promise<Finding[]> {
  const isEmbedded = !settings.DATABASE_URL;
  const { queue, pubSub } = choosePairing(settings, isEmbedded ? "embedded" : "postgres");
  if (isEmbedded || pubSub.kind === "memory") refuseSingleRole(settings, isEmbedded);
  const findings = (await Promise.all([tryBroker("queue", queue, log), tryBroker("pub/sub", pubSub, log)])).flat();
  return findings.length > 0 ? findings : [ok("No broker is set, and none is needed.")];
}

/** Logs in and leaves, declaring nothing. */
async function tryBroker(use: string, choice: QueueChoice | PubSubChoice, log: Log): Promise<Finding[]> {
  const subject = `The ${choice.kind} ${use}`;
  try {
    if (choice.kind === "rabbitmq") await (await RabbitConnection.open(choice.url, "froe:doctor", log)).close();
    else if (choice.kind === "nats") await (await openNatsTransport(choice.options, log)).close();
    else return [];
    return [ok(`${subject} answers.`)];
  } catch (error) {
    const cause = (error as Error).message.replace(/\.$/, "");
    return [problem(`${subject} cannot be opened: ${cause}. Check the broker, and ${choice.source}.`)];
  }
}
