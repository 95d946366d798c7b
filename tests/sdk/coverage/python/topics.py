"""Stored topics, which only version 2 of the SDK has. Reports as `go test -v` does."""

import asyncio
import random
import traceback
from contextlib import aclosing
from datetime import datetime, timedelta, timezone

import grpc
from hatchet_sdk import Hatchet
from hatchet_sdk.clients.rest.api.streams_api import StreamsApi
from hatchet_sdk.features.streams import MAX_INLINE_PAYLOAD_BYTES

hatchet = Hatchet()
streams = hatchet.streams


async def take(count, topic, **options):
    async with aclosing(streams.aio_subscribe(topic, **options)) as events:
        return [await anext(events) for _ in range(count)]


def texts(events):
    return [event.payload.decode() for event in events]


async def publish_all(topic, messages, **options):
    await asyncio.gather(*(streams.aio_publish(topic, message, **options) for message in messages))


async def code_of(call):
    try:
        await call
    except grpc.RpcError as error:
        return error.code().name


async def test_a_waiting_subscriber_hears_everything_in_order():
    sent = [str(number) for number in range(1200)]
    hearing = asyncio.create_task(take(len(sent), "ordered"))
    await publish_all("ordered", sent)
    assert texts(await hearing) == sent


async def test_a_cursor_resumes_and_metadata_counts():
    await publish_all("resumed", "abc", namespace="shop")
    first, _, last = await take(3, "resumed", namespace="shop")
    assert texts(await take(2, "resumed", namespace="shop", cursor=first.cursor)) == ["b", "c"]
    assert abs(first.created_at - datetime.now(timezone.utc)) < timedelta(minutes=5)
    metadata = await streams.aio_topic_metadata("resumed", namespace="shop")
    assert (metadata.namespace, metadata.topic, metadata.tenant_id) == ("shop", "resumed", hatchet.tenant_id)
    assert (metadata.message_count, metadata.latest_cursor, metadata.last_published_at) == (3, last.cursor, last.created_at)
    assert await code_of(streams.aio_topic_metadata("resumed")) == "NOT_FOUND"


async def test_a_reset_moves_only_those_without_a_cursor():
    await publish_all("reset", "abc")
    first, second, _ = await take(3, "reset")
    await streams.aio_reset("reset", cursor=second.cursor)
    assert texts(await take(1, "reset")) == ["c"]
    await streams.aio_reset("reset")
    await streams.aio_publish("reset", "d")
    assert texts(await take(1, "reset")) == ["d"]
    assert texts(await take(1, "reset", cursor=first.cursor)) == ["b"]


async def test_a_bad_cursor_is_an_error_and_not_a_retry():
    await streams.aio_publish("other", "a")
    [event] = await take(1, "other")
    assert await code_of(take(1, "another", cursor=event.cursor)) == "OUT_OF_RANGE"
    assert await code_of(take(1, "other", cursor="nonsense")) == "INVALID_ARGUMENT"


async def test_large_payloads_keep_their_bytes_and_their_place():
    sizes = [MAX_INLINE_PAYLOAD_BYTES + 1, 1, MAX_INLINE_PAYLOAD_BYTES]
    sent = [random.Random(size).randbytes(size) for size in sizes]
    await publish_all("large", sent)
    assert [event.payload for event in await take(3, "large")] == sent


async def test_topics_are_listed():
    for name in ["Listed-b", "listed-c", "Listed-a"]:
        await streams.aio_publish(name, "a")
    await streams.aio_reset("Listed-b")
    with streams.client() as client:
        page = StreamsApi(client).v1_stream_topic_list(hatchet.tenant_id, search="listed", offset=1, limit=1)
    assert [(row.topic, row.message_count, row.starting_offset) for row in page.rows] == [("Listed-b", 1, 1)]
    assert page.pagination.next_page == 3 and page.retention_hours > 0


async def main():
    for name, case in list(globals().items()):
        if name.startswith("test_"):
            try:
                await asyncio.wait_for(case(), 60)
                print(f"--- PASS: {name} ")
            except Exception:
                print(f"{traceback.format_exc()}--- FAIL: {name} ")


asyncio.run(main())
