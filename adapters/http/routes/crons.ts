import { z } from "zod";
import type { Cron } from "../../../engine/triggers/cron.ts";
import { nextTick } from "../../../engine/triggers/cron-times.ts";
import type { Workflow } from "../../../engine/workflows/workflow.ts";
import { searchCrons } from "../../store/queries/triggers.ts";
import { found } from "../errors.ts";
import { askedWorkflow, findRow, listReply, referencesTo } from "../lookups.ts";
import { route, V1_TENANT } from "../route.ts";
import { pageOf, paging } from "../wire/page.ts";
import {
  orderDirection,
  runFields,
  toRunFields,
  toTrigger,
  triggerSchema,
  workflowNameParams,
} from "../wire/trigger.ts";
import { anyOf, count, id, idParams, pair, text, time, toIdentity, toTime } from "../wire/values.ts";

const CRONS = `${V1_TENANT}/workflows/crons`;
const UPCOMING_MAX = 10;

const cronSchema = triggerSchema
  .extend({
    cron: z.string(),
    name: z.string().optional(),
    enabled: z.boolean(),
    nextRunAt: time.optional(),
    upcoming: z.array(time).optional(),
  })
  .meta({ id: "Cron" });

export const cronRoutes = [
  route({
    method: "post",
    path: `${V1_TENANT}/workflows/{workflow}/crons`,
    summary: "Create a cron",
    params: workflowNameParams,
    body: runFields.extend({ cronName: z.string(), cronExpression: z.string() }),
    reply: cronSchema,
    async handle(call) {
      const { edge, tenantId, params, body } = call;
      const draft = { ...params, ...toRunFields(body), name: body.cronName, expression: body.cronExpression };
      const cron = await edge.submit(tenantId, { type: "cron.create", ...draft });
      return toCron(tenantId, await askedWorkflow(call, cron.workflowId), cron);
    },
  }),

  route({
    method: "get",
    path: CRONS,
    summary: "List crons, those that workflows declare included",
    query: z.object({
      workflowId: id.optional(),
      workflowName: text.optional(),
      cronName: text.optional(),
      additionalMetadata: anyOf(pair),
      orderByField: z.enum(["name", "createdAt"]).default("createdAt"),
      orderByDirection: orderDirection.default("DESC"),
      upcoming: count(1, UPCOMING_MAX).optional().meta({ description: "How many next times to give of each" }),
      ...paging(),
    }),
    reply: pageOf(cronSchema),
    async handle(call) {
      const { sql, tenantId, query } = call;
      const search = {
        workflowId: query.workflowId,
        workflowNamePart: query.workflowName,
        namePart: query.cronName,
        metadata: query.additionalMetadata,
        orderBy: query.orderByField === "name" ? "name" : "created_at_ms",
        isDescending: query.orderByDirection === "DESC",
      } as const;
      const workflowOf = referencesTo(call, "workflows");
      const page = await searchCrons(sql, tenantId, search, query);
      return listReply(call, "crons", page, async (cron) => ({
        ...toCron(tenantId, await workflowOf(cron.workflowId), cron),
        upcoming: query.upcoming === undefined ? undefined : nextTimesOf(cron, query.upcoming),
      }));
    },
  }),

  route({
    method: "get",
    path: `${CRONS}/{id}`,
    summary: "Get a cron",
    params: idParams,
    reply: cronSchema,
    async handle(call) {
      const cron = found(await findRow(call, "crons", call.params.id), "cron", call.params.id);
      return toCron(call.tenantId, await askedWorkflow(call, cron.workflowId), cron);
    },
  }),

  route({
    method: "patch",
    path: `${CRONS}/{id}`,
    summary: "Switch a cron on or off",
    params: idParams,
    body: z.object({ enabled: z.boolean() }),
    emptyStatus: 204,
    handle: ({ edge, tenantId, params, body }) =>
      edge.submit(tenantId, { type: "cron.enable", cronId: params.id, isEnabled: body.enabled }),
  }),

  route({
    method: "post",
    path: `${CRONS}/{id}`,
    summary: "Start a cron's run now, besides its ticks",
    params: idParams,
    reply: z.object({ externalId: id }),
    handle: async ({ edge, tenantId, params }) => ({
      externalId: (await edge.submit(tenantId, { type: "cron.fire", cronId: params.id })).runId,
    }),
  }),

  route({
    method: "delete",
    path: `${CRONS}/{id}`,
    summary: "Delete a cron",
    params: idParams,
    handle: ({ edge, tenantId, params }) => edge.submit(tenantId, { type: "cron.delete", cronId: params.id }),
  }),
];

function nextTimesOf({ expression, nextTickMs }: Cron, countMax: number): string[] {
  const times: string[] = [];
  for (let atMs = nextTickMs; atMs !== undefined && times.length < countMax; atMs = nextTick(expression, atMs)) {
    times.push(toTime(atMs));
  }
  return times;
}

function toCron(tenantId: string, workflow: Workflow, cron: Cron): z.output<typeof cronSchema> {
  return {
    metadata: toIdentity(cron.id, cron.createdAtMs, cron.updatedAtMs),
    ...toTrigger(tenantId, workflow, cron),
    method: cron.name === undefined ? "DEFAULT" : "API",
    cron: cron.expression,
    name: cron.name,
    enabled: cron.isEnabled,
    nextRunAt: toTime(cron.nextTickMs),
  };
}
