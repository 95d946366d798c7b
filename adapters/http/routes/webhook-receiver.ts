import { z } from "zod";
import { Unverified } from "../../webhooks/verify.ts";
import { errorResponse } from "../errors.ts";
import { readBytes } from "../read-request.ts";
import { route } from "../route.ts";
import { eventSchema } from "../wire/event.ts";
import { pushEvent, showEvent } from "./events.ts";
import { namedWebhook } from "./webhooks.ts";

export const webhookReceiverRoutes = [
  route({
    method: "post",
    ...namedWebhook,
    summary: "Deliver to a webhook, with the credentials that it was created with",
    isPublic: true,
    reply: z.object({ message: z.string(), event: eventSchema, challenge: z.string() }).partial(),
    emptyStatus: 204,
    async handle(call) {
      const { webhooks, edge, tenantId, request } = call;
      const { name } = call.params;
      const delivery = { headers: request.headers, body: await readBytes(request, edge.policy.messageBytesMax) };
      const received = await webhooks.receive({ tenantId, name }, delivery).catch(forbidUnverified);
      if (!("event" in received)) return received;

      const eventId = await pushEvent(call, { ...received.event, webhook: name });
      if (!received.returnsEvent) return new Response(null, { status: 204 });
      return { message: "ok", event: await showEvent(call, eventId) };
    },
  }),
];

function forbidUnverified(error: unknown): Response {
  if (error instanceof Unverified) return errorResponse(403, error.message);
  throw error;
}
