"""Calls each feature client of the SDK, version 1 or 2. Runs every case at once, and reports as `go test -v` does."""

import asyncio
import subprocess
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

import versions as v
import workflows as w
from hatchet_sdk import BulkPushEventWithMetadata, RunFilter
from hatchet_sdk.clients.rest.exceptions import ApiException
from versions import hatchet, id_of, ids, rows
from workflows import Value

HOUR = timedelta(hours=1)
NOW = datetime.now(timezone.utc).replace(microsecond=0)
LATER = NOW + HOUR
TAGS = {"team": "a"}
registrar = hatchet.worker("never-started")  # Only the main thread may make a worker.


def until(check):
    deadline = time.monotonic() + 60
    while not (value := check()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.1)
    return value


def same(got, wanted):
    assert got == wanted, f"got {got!r}, wanted {wanted!r}"


def is_gone(get, key):
    try:
        get(key)
    except ApiException as error:
        return error.status == 404
    return False


def until_status(run_id, status):
    until(lambda: hatchet.runs.get_status(run_id) == status)


def start(workflow, n=0, **options):
    return workflow.run(Value(n=n), wait_for_result=False, **options).workflow_run_id


def unserved(name, **options):
    """Registers a workflow that no worker runs, and returns it with its id."""
    workflow = hatchet.workflow(name=name, input_validator=Value, **options)
    workflow.task(name=name)(lambda input, ctx: {})
    registrar.register_workflow(workflow)
    [workflow_id] = ids(hatchet.workflows.list(workflow_name=name))
    return workflow, workflow_id


def test_a_run_made_over_rest():
    run_id = id_of(hatchet.runs.create("double", {"n": 4}, additional_metadata=TAGS).run)
    same(asyncio.run(hatchet.runs.get_run_ref(run_id).aio_result()), {"double": {"n": 8}})
    same(hatchet.runs.get_result(run_id), {"n": 8})
    task = hatchet.runs.get_task_run(run_id)
    same((task.status, task.output, task.attempt, task.additional_metadata["team"]), ("COMPLETED", {"n": 8}, 1, "a"))
    assert NOW - HOUR < task.started_at <= task.finished_at
    same(hatchet.runs.get_details(run_id).additional_metadata["traceparent"], task.additional_metadata["traceparent"])


def test_a_failed_dag_in_every_view():
    run_id = start(w.chain, 1, additional_metadata={"case": "dag"})
    until_status(run_id, "FAILED")
    details = hatchet.runs.get(run_id)
    same((details.run.status, details.run.input["n"]), ("FAILED", 1))
    same({(node.task_name, len(node.children_step_ids)) for node in details.shape}, {("first", 1), ("second", 0)})
    assert {"FINISHED", "RETRYING", "FAILED"} <= {event.event_type.value for event in details.task_events}
    assert "broken at 2" in hatchet.runs.get_details(run_id).task_runs["second"].error
    [row] = rows(hatchet.runs.list(additional_metadata={"case": "dag"}, include_payloads=True))
    same((id_of(row), row.type, row.workflow_name), (run_id, "DAG", "chain"))
    same({(child.status, child.retry_count) for child in row.children}, {("COMPLETED", 0), ("FAILED", 1)})


def test_a_task_talks_to_the_server():
    run_id = start(w.busy)

    async def listen():
        return [chunk async for chunk in v.subscribe_to_stream(run_id)]

    same(asyncio.run(listen()), ["a chunk"])
    worker = hatchet.workers.get(hatchet.runs.get_result(run_id)["worker_id"])
    same({label.key: label.value for label in worker.labels}, {"zone": "b", "cores": "2"})
    same((worker.name, worker.runtime_info.language, worker.slot_config["default"].limit), ("main", "PYTHON", 20))
    assert "chain" in [workflow.name for workflow in worker.registered_workflows]
    history = {event.event_type.value for event in hatchet.runs.get(run_id).task_events}
    assert {"TIMEOUT_REFRESHED", "SLOT_RELEASED"} <= history, history
    line = until(lambda: next((line for line in rows(hatchet.logs.list(run_id)) if line.message == "a line"), None))
    same(line.level, "INFO")


def test_a_batch():
    items = [w.shares.create_bulk_run_item(Value(n=n)) for n in (1, 2, 7)]
    same(w.shares.run_many(items), [Value(n=percent) for percent in (10, 20, 70)])


def test_a_durable_task_is_branched():
    run_id = start(w.napper)
    until_status(run_id, "COMPLETED")
    branch = hatchet.runs.reset_durable_task(run_id, node_id=1, branch_id=1)
    same((str(branch.task_external_id), branch.node_id, branch.branch_id), (run_id, 1, 2))
    until(lambda: hatchet.runs.get_task_run(run_id).output == {"invocation": 2})


def test_a_backlog_is_counted_cancelled_and_replayed():
    workflow, workflow_id = unserved("backlog")
    run_ids = [start(workflow) for _ in range(3)]
    stat = hatchet.metrics.get_task_stats()["backlog"].queued
    same((stat.total, stat.queues), (3, {"backlog:backlog": 3}))
    same(hatchet.metrics.get_queue_metrics()["backlog:backlog"], 3)

    def counts():
        metrics = hatchet.metrics.get_task_metrics(since=NOW - HOUR, workflow_ids=[workflow_id])
        return metrics.queued, metrics.cancelled

    hatchet.runs.cancel(run_ids[0])
    same(counts(), (2, 1))
    v.cancel_in_chunks(chunk_size=1, since=NOW - HOUR, workflow_ids=[workflow_id])
    same(counts(), (0, 3))
    hatchet.runs.bulk_replay(v.Selection(filters=RunFilter(since=NOW - HOUR, workflow_ids=[workflow_id])))
    same(counts(), (3, 0))


def test_prometheus_metrics():
    until_status(start(w.double), "COMPLETED")
    until(lambda: 'workflow_name="double"' in hatchet.metrics.scrape_tenant_prometheus_metrics())


def test_events():
    pushed = v.events.push("number", {"n": 5}, additional_metadata={"case": "events"})
    until(lambda: v.events.get(id_of(pushed)).workflow_run_summary.succeeded == 1)
    event = v.events.get(id_of(pushed))
    same((event.key, event.payload, event.additional_metadata), ("number", {"n": 5}, {"case": "events"}))
    same(hatchet.runs.get_result(event.triggered_runs[0].workflow_run_id), {"n": 10})
    bulk = v.events.bulk_push([BulkPushEventWithMetadata(key="bulk", payload={"n": n}, scope="s") for n in (1, 2)])
    listed = rows(v.events.list(keys=["bulk"], scopes=["s"]))
    same({id_of(row): row.payload["n"] for row in listed}, {id_of(bulk[0]): 1, id_of(bulk[1]): 2})


def test_cel():
    same(hatchet.cel.debug("input.n > payload.n", {"n": 2}, filter_payload={"n": 1}).result.output, True)
    assert "missing" in hatchet.cel.debug("input.missing", {"n": 2}).result.error


def test_filters():
    _, workflow_id = unserved("filtered")
    filter_id = id_of(hatchet.filters.create(workflow_id, "true", "a", payload={"n": 1}))
    same(v.update_filter(filter_id, expression="false").expression, "false")
    found = hatchet.filters.get(filter_id)
    same((found.workflow_id, found.expression, found.scope, found.payload), (workflow_id, "false", "a", {"n": 1}))
    same(ids(hatchet.filters.list(workflow_ids=[workflow_id], scopes=["a"])), [filter_id])
    same(id_of(hatchet.filters.delete(filter_id)), filter_id)
    assert is_gone(hatchet.filters.get, filter_id)


def test_crons():
    _, workflow_id = unserved("yearly", on_crons=["0 0 1 1 *"])
    cron_id = id_of(v.crons.create("yearly", "june", "0 0 1 6 *", input={"n": 1}, additional_metadata=TAGS))
    cron = v.crons.get(cron_id)
    same((cron.name, cron.input, cron.additional_metadata, cron.enabled), ("june", {"n": 1}, TAGS, True))
    same({row.method for row in rows(v.crons.list(workflow_id=workflow_id))}, {"API", "DEFAULT"})
    v.crons.delete(cron_id)
    assert is_gone(v.crons.get, cron_id)


def test_scheduled_runs():
    scheduled = hatchet.scheduled
    workflow, workflow_id = unserved("planned")
    workflow.schedule(LATER, Value(n=1))
    [over_grpc] = ids(scheduled.list(workflow_id=workflow_id))
    over_rest = id_of(scheduled.create("planned", LATER, input={"n": 2}, additional_metadata=TAGS))
    same(scheduled.update(over_rest, LATER + HOUR).trigger_at, LATER + HOUR)
    same(scheduled.bulk_update([(over_rest, LATER + 2 * HOUR)]).updated_ids, [over_rest])
    found = scheduled.get(over_rest)
    same((found.trigger_at, found.input, found.additional_metadata), (LATER + 2 * HOUR, {"n": 2}, TAGS))
    scheduled.delete(over_rest)
    same(scheduled.bulk_delete(workflow_id=workflow_id).deleted_ids, [over_grpc])
    assert is_gone(scheduled.get, over_rest)


def test_rate_limits():
    hatchet.rate_limits.put("calls", 7, duration=v.MINUTE)
    [limit] = rows(hatchet.rate_limits.list(search="call"))
    same((limit.key, limit.limit_value, limit.value, limit.window), ("calls", 7, 7, "1 MINUTE"))
    same(hatchet.rate_limits.pause("calls", LATER), LATER)


def test_webhooks():
    auth = v.ApiKeyAuth(header_name="x-key", api_key="hush")
    created = hatchet.webhooks.create(v.GENERIC, "hook", event_key_expression="'a'", auth=auth, static_payload=TAGS)
    same((created.name, created.auth_type, created.static_payload), ("hook", "API_KEY", TAGS))
    hatchet.webhooks.update("hook", event_key_expression="'b'")
    same(hatchet.webhooks.get("hook").event_key_expression, "'b'")
    same([row.name for row in rows(hatchet.webhooks.list(source_names=[v.GENERIC]))], ["hook"])
    same(hatchet.webhooks.delete("hook").name, "hook")
    assert is_gone(hatchet.webhooks.get, "hook")


def test_workflows():
    [chain_id] = ids(hatchet.workflows.list(workflow_name="chain"))
    same(hatchet.workflows.get(chain_id).description, "Two in a row")
    version = hatchet.workflows.get_version(chain_id)
    same((version.workflow_id, version.version), (chain_id, "v7"))
    _, workflow_id = unserved("doomed", on_events=["doom"], on_crons=["0 0 1 1 *"])
    same([event.event_key for event in hatchet.workflows.get_version(workflow_id).triggers.events], ["doom"])
    same(hatchet.workflows.pause(workflow_id, HOUR).is_paused, True)
    same(hatchet.workflows.unpause(workflow_id).is_paused, False)
    hatchet.workflows.delete(workflow_id)
    assert is_gone(hatchet.workflows.get, workflow_id)


def test_tenant():
    same(id_of(v.tenant.get()), hatchet.tenant_id)


def test_a_worker_is_paused_and_leaves():
    """Runs after the others, which need the worker."""
    [worker_id] = ids(hatchet.workers.list())
    same(hatchet.workers.pause(worker_id).status, "PAUSED")
    same(hatchet.workers.unpause(worker_id).status, "ACTIVE")
    worker.terminate()
    until(lambda: hatchet.workers.get(worker_id).status == "INACTIVE")


def report(case):
    try:
        case()
        print(f"--- PASS: {case.__name__} \n", end="")
    except Exception:
        print(f"{traceback.format_exc()}--- FAIL: {case.__name__} \n", end="")


worker = subprocess.Popen([sys.executable, w.__file__])
until(lambda: rows(hatchet.workers.list()))
*cases, last_case = [case for name, case in list(globals().items()) if name.startswith("test_")]
with ThreadPoolExecutor(len(cases)) as pool:
    pool.map(report, cases)
report(last_case)
