import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Random } from "../support/random.ts";
import type { Relay } from "../support/relay.ts";

export interface Fault {
  /** Such as "kill node". */
  readonly kind: string;
  /** Such as "node 1". A target suffers one fault at a time. */
  readonly target: string;
  /** Resolves once the harm is undone. */
  strike(durationMs: number): Promise<void>;
}

export interface Storm {
  endMs: number;
  /** The mean time from one fault's start to the next. */
  intervalMs: number;
  random: Random;
  note(line: string): void;
}

/** Deals the faults like cards, so that all come up. They overlap. Answers how often each kind struck. */
export async function storm(faults: Fault[], { endMs, intervalMs, random, note }: Storm): Promise<Map<string, number>> {
  const counts = new Map(faults.map(({ kind }) => [kind, 0]));
  const lastByTarget = new Map<string, Promise<void>>();
  const deck: Fault[] = [];
  const leftMs = () => Math.max(0, endMs - Date.now());
  for (;;) {
    await sleep(Math.min(leftMs(), random.between(0, 2 * intervalMs)));
    if (leftMs() === 0) break;
    if (deck.length === 0) deck.push(...faults);
    const [{ kind, target, strike }] = deck.splice(random.below(deck.length), 1) as [Fault];
    const durationMs = drawDurationMs(random);
    const inflict = async () => {
      if (leftMs() === 0) return;
      counts.set(kind, (counts.get(kind) ?? 0) + 1);
      note(`${kind} (${target}) for ${durationMs} ms`);
      await strike(Math.min(durationMs, leftMs()));
    };
    const struck = Promise.resolve(lastByTarget.get(target)).then(inflict);
    struck.catch((error) => note(`${kind} (${target}) could not be undone: ${error}`));
    lastByTarget.set(target, struck);
  }
  await Promise.all(lastByTarget.values());
  return counts;
}

/** A blip, or longer than a node's lease, or now and then longer than the 30 s after which a worker counts as dead. */
function drawDurationMs(random: Random): number {
  if (random.chance(0.08)) return random.between(32_000, 40_000);
  return random.chance(0.6) ? random.between(100, 3_000) : random.between(5_000, 12_000);
}

export function outage(
  kind: string,
  target: string,
  stop: () => Promise<unknown>,
  start: () => Promise<unknown>,
): Fault {
  const strike = async (durationMs: number) => {
    await stop();
    await sleep(durationMs);
    await start();
  };
  return { kind, target, strike };
}

const frozenPids = new Set<number>();
process.on("exit", () => thaw([...frozenPids]));

/** SIGSTOP to a process and all below it. */
export async function freezeFor(rootPid: number, durationMs: number): Promise<void> {
  const pids = freezeTree(rootPid);
  await sleep(durationMs);
  thaw(pids);
}

/** By turns, connections break at once and new ones are refused, or they go silent and break at the end. */
export function cut(kind: string, target: string, relay: Relay): Fault {
  let isSilent = false;
  const strike = async (durationMs: number) => {
    isSilent = !isSilent;
    if (isSilent) relay.swallows = "everything";
    else relay.cut();
    relay.isRefusing = !isSilent;
    await sleep(durationMs);
    relay.cut();
    relay.isRefusing = false;
  };
  return { kind, target, strike };
}

/** Parents first: a stopped process starts no more children, and reaps none whose id could then be reused. */
function freezeTree(pid: number): number[] {
  if (!signal(pid, "SIGSTOP")) return [];
  frozenPids.add(pid);
  return [pid, ...childrenOf(pid).flatMap(freezeTree)];
}

function thaw(pids: number[]): void {
  for (const pid of pids.toReversed()) {
    frozenPids.delete(pid);
    signal(pid, "SIGCONT");
  }
}

function childrenOf(parentPid: number): number[] {
  const isChild = (pid: string) => {
    try {
      return readFileSync(`/proc/${pid}/status`, "utf8").includes(`\nPPid:\t${parentPid}\n`);
    } catch {
      return false; // It has just ended.
    }
  };
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name) && isChild(name))
    .map(Number);
}

/** False if the process has ended. */
function signal(pid: number, name: NodeJS.Signals): boolean {
  try {
    return process.kill(pid, name);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ESRCH") return false;
    throw error;
  }
}
