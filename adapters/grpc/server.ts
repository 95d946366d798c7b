import type { Edge } from "../../engine/edge/edge.ts";
import type { WhyFull } from "../../engine/refuse-when-full.ts";
import type { Surroundings } from "../topics/watches.ts";
import type { Tracing } from "../traces/tracing.ts";
import { Dispatcher, EventsService, WorkflowService } from "./gen/services_pb.ts";
import { AdminService, V1Dispatcher } from "./gen/v1/services_pb.ts";
import { V1Streams } from "./gen/v1/topics_pb.ts";
import { adminHandlers } from "./services/admin.ts";
import { assignmentHandlers } from "./services/assignments.ts";
import { durableHandlers } from "./services/durable.ts";
import { eventHandlers } from "./services/events.ts";
import { reportHandlers } from "./services/reports.ts";
import { subscriptionHandlers } from "./services/subscriptions.ts";
import { topicHandlers } from "./services/topics.ts";
import { workerHandlers } from "./services/workers.ts";
import { workflowHandlers } from "./services/workflows.ts";
import { type GrpcServer, type ListenOptions, listen } from "./transport/listen.ts";
import { routesOf } from "./transport/routes.ts";

interface GrpcOptions extends Omit<ListenOptions, "routes"> {
  edge: Edge;
  topics: Pick<Surroundings, "sql" | "pubSub"> & { whyFull?: WhyFull };
  tracing?: Tracing;
}

export function startGrpcServer({ edge, topics, tracing, ...options }: GrpcOptions): Promise<GrpcServer> {
  const routes = [
    routesOf(Dispatcher, workerHandlers(edge)),
    routesOf(Dispatcher, assignmentHandlers(edge, options.log, tracing)),
    routesOf(Dispatcher, reportHandlers(edge)),
    routesOf(Dispatcher, subscriptionHandlers(edge, options.messageBytesMax)),
    routesOf(WorkflowService, workflowHandlers(edge)),
    routesOf(EventsService, eventHandlers(edge)),
    routesOf(AdminService, adminHandlers(edge, options.messageBytesMax, tracing)),
    routesOf(V1Dispatcher, durableHandlers(edge)),
    routesOf(V1Streams, topicHandlers({ ...topics, clock: edge.clock, log: options.log }, options.messageBytesMax)),
    tracing?.routes ?? [],
  ];
  return listen({ ...options, routes: routes.flat() });
}
