import type { MessageInitShape } from "@bufbuild/protobuf";
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import type { Edge } from "../../../engine/edge/edge.ts";
import type { RunEvent } from "../../../engine/edge/run-events.ts";
import { checkId } from "../../../engine/ids.ts";
import type { Dispatcher } from "../gen/services_pb.ts";
import { ResourceEventType, ResourceType, type WorkflowEventSchema } from "../gen/subscriptions_pb.ts";
import type { Handlers } from "../transport/routes.ts";
import { ResultStream } from "./results.ts";

const EVENT_TYPES = {
  created: ResourceEventType.STARTED,
  completed: ResourceEventType.COMPLETED,
  failed: ResourceEventType.FAILED,
  cancelled: ResourceEventType.CANCELLED,
};

export function subscriptionHandlers(edge: Edge, messageBytesMax: number): Handlers<typeof Dispatcher> {
  return {
    subscribeToWorkflowRuns: (requests, results) => new ResultStream(edge, results, messageBytesMax).serve(requests),
    subscribeToWorkflowEvents({ workflowRunId = "", additionalMetaKey: key, additionalMetaValue: value = "" }, events) {
      const { tenantId, signal } = events;
      const emit = (event: RunEvent) =>
        events.send(workflowEventOf(event, workflowRunId !== "")) ? undefined : events.drained();
      if (!workflowRunId && key) return edge.followMetadata(tenantId, [key, value], emit, signal);
      return edge.followRun(tenantId, checkId(workflowRunId, "the run's id"), emit, signal);
    },
  };
}

function workflowEventOf(event: RunEvent, endsWithRun: boolean): MessageInitShape<typeof WorkflowEventSchema> {
  const { runId } = event;
  const shared = {
    workflowRunId: runId,
    eventTimestamp: timestampFromMs(event.kind === "chunk" ? Date.now() : event.atMs),
  };
  if (event.kind === "finished") {
    const eventType = EVENT_TYPES[event.status];
    return { ...shared, resourceType: ResourceType.WORKFLOW_RUN, resourceId: runId, eventType, hangup: endsWithRun };
  }
  return {
    ...shared,
    resourceType: ResourceType.STEP_RUN,
    resourceId: event.taskId,
    retryCount: event.retryCount,
    eventType: event.kind === "chunk" ? ResourceEventType.STREAM : EVENT_TYPES[event.type],
    eventPayload: event.kind === "chunk" ? event.text : event.payload,
    eventIndex: event.kind === "chunk" && event.index !== undefined ? BigInt(event.index) : undefined,
  };
}
