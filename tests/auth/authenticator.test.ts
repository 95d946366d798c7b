import { expect, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { UnsecuredJWT } from "jose";
import { CACHED_TOKENS_MAX, createAuthenticator, TRUST_MS } from "../../adapters/auth/authenticator.ts";
import { signToken } from "../../adapters/auth/jwt.ts";
import { createLog } from "../../adapters/log/create-log.ts";

const secret = randomBytes(32);

function sign(id: string, { key = secret, lifeMs = 3_600_000, host = "here" } = {}): Promise<string> {
  const times = { createdAt: new Date(), expiresAt: new Date(Date.now() + lifeMs) };
  const addresses = { grpcAddress: `${host}:7070`, apiUrl: `http://${host}`, tlsStrategy: "none" } as const;
  return signToken(key, { id, tenantId: "tenant", name: "", status: "active", ...times }, addresses);
}

function setUp() {
  const timers = new Set<() => void>();
  const world = { nowMs: 0, queries: 0, answer: async (): Promise<string | undefined> => "tenant", timers };
  const authenticate = createAuthenticator({
    secret,
    log: createLog({ SERVER_LOGGER_LEVEL: "silent", SERVER_LOGGER_FORMAT: "json" }),
    clock: {
      monotonicMs: () => world.nowMs,
      after(_, callback) {
        timers.add(callback);
        return () => timers.delete(callback);
      },
    },
    async tenantsOfActiveTokens(ids) {
      world.queries++;
      const tenantId = await world.answer();
      return new Map(tenantId ? ids.filter((id) => id !== "revoked").map((id) => [id, tenantId]) : []);
    },
  });
  return { world, authenticate };
}

const settle = () => new Promise(setImmediate);

test("a burst costs one query, later calls are synchronous, and nothing is left ticking", async () => {
  const { world, authenticate } = setUp();
  const jwt = await sign("a");
  expect(await Promise.all([authenticate(jwt), authenticate(jwt)])).toEqual(["tenant", "tenant"]);
  expect(authenticate(jwt)).toBe("tenant");
  await settle();
  expect(world).toMatchObject({ queries: 1, timers: new Set() });
});

test("a token in steady use never waits", async () => {
  const { world, authenticate } = setUp();
  const jwt = await sign("a");
  await authenticate(jwt);
  for (world.nowMs = 1_000; world.nowMs <= 30_000; world.nowMs += 1_000) {
    expect(authenticate(jwt)).toBe("tenant");
    await settle();
  }
  expect(world.queries).toBe(11);
});

test("busy tokens share their checks, and each keeps its own answer", async () => {
  const { world, authenticate } = setUp();
  const jwts = await Promise.all(["a", "revoked", "b"].map((id) => sign(id)));
  for (const jwt of jwts) {
    world.nowMs += 300;
    await authenticate(jwt);
  }
  world.queries = 0;
  for (world.nowMs = 1_000; world.nowMs <= 30_000; world.nowMs += 100) {
    expect(jwts.map(authenticate)).toEqual(["tenant", undefined, "tenant"]);
    await settle();
  }
  expect(world.queries).toBeLessThan(30);
});

test("a revoked token is refused within the stated time", async () => {
  const { world, authenticate } = setUp();
  const jwt = await sign("a");
  await authenticate(jwt);
  world.answer = async () => undefined;
  world.nowMs = TRUST_MS;
  expect(await authenticate(jwt)).toBeUndefined();
});

test("the addresses in a token are not checked", async () => {
  expect(await setUp().authenticate(await sign("a", { host: "elsewhere" }))).toBe("tenant");
});

test("a bad token is refused without a query", async () => {
  const { world, authenticate } = setUp();
  const unsigned = new UnsecuredJWT({ token_id: "a" }).encode();
  const bad = ["", "a.b.c", unsigned, await sign("a", { key: randomBytes(32) }), await sign("a", { lifeMs: -5_000 })];
  for (const jwt of bad) expect(await authenticate(jwt)).toBeUndefined();
  expect(world.queries).toBe(0);
});

test("while the database is down or silent, a good token is unavailable rather than bad", async () => {
  const { world, authenticate } = setUp();
  const jwt = await sign("a");
  await authenticate(jwt);

  world.answer = () => Promise.reject(new Error("connection refused"));
  world.nowMs = TRUST_MS - 1;
  expect(authenticate(jwt)).toBe("tenant");
  world.nowMs = TRUST_MS;
  await expect(authenticate(jwt)).rejects.toMatchObject({ code: "unavailable" });

  world.answer = () => new Promise(() => {});
  const waiting = authenticate(jwt);
  for (const fire of world.timers) fire();
  await expect(waiting).rejects.toMatchObject({ code: "unavailable" });

  world.answer = async () => "tenant";
  expect(await authenticate(jwt)).toBe("tenant");
});

test("the cache is bounded", async () => {
  const { authenticate } = setUp();
  const jwts = await Promise.all(Array.from({ length: CACHED_TOKENS_MAX + 1 }, (_, index) => sign(`${index}`)));
  for (const jwt of jwts) await authenticate(jwt);
  expect(authenticate(String(jwts[1]))).toBe("tenant");
  expect(authenticate(String(jwts[0]))).toBeInstanceOf(Promise);
});
