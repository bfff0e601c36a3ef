// This side of the channel to isotach. ../host.hpp describes what travels over it.

import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';

const descriptor = 3;
const parent = process.ppid;

export const Status = { done: 0, refused: 1, outOfMemory: 2, broken: 3 };

/** A request that could not be met. */
export class Failure extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Ends at once: an orderly exit would wait for the device, which may be in an endless loop. */
export function die() {
  process.kill(process.pid, 'SIGKILL');
}

/** isotach kills this process when it is done, so only its sudden end leads here. */
function followParent() {
  try {
    // What its ChildProcess made, and would have removed.
    fs.unlinkSync(path.join(os.tmpdir(), 'errors'));
    fs.rmdirSync(os.tmpdir());
  } finally {
    die();
  }
}

let inbox = Buffer.allocUnsafeSlow(1 << 20);
let taken = 0;
let filled = 0;

/** The next bytes, which are valid until the next call. @param {number} count */
function take(count) {
  if (taken + count > filled) {
    const room = count > inbox.length ? Buffer.allocUnsafeSlow(count) : inbox;
    filled = inbox.copy(room, 0, taken, filled);
    taken = 0;
    inbox = room;
  }
  while (filled < count) {
    try {
      const got = fs.readSync(descriptor, inbox, filled, inbox.length - filled, null);
      if (got === 0) followParent();
      filled += got;
    } catch (error) {
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== 'EINTR') followParent();
    }
  }
  taken += count;
  return inbox.subarray(taken - count, taken);
}

/** @param {number} count */
function takeNumbers(count) {
  const bytes = take(8 * count);
  const numbers = [];
  for (let i = 0; i < count; ++i) numbers.push(bytes.readDoubleLE(8 * i));
  return numbers;
}

/** Blocks until there is a request. */
export function receive() {
  const [request, count, bytes] = takeNumbers(3);
  return { request, numbers: takeNumbers(count), payload: take(bytes) };
}

/** @param {Uint8Array} bytes */
export function send(bytes) {
  try {
    for (let sent = 0; sent < bytes.length; ) sent += fs.writeSync(descriptor, bytes, sent);
  } catch {
    followParent();
  }
}

/** @param {number} status @param {Uint8Array} payload */
export function answer(status, payload = new Uint8Array()) {
  send(new Uint8Array(Float64Array.of(status, payload.length).buffer));
  send(payload);
}

const neverNotified = new Int32Array(new SharedArrayBuffer(4));

/**
 * Awaits the device. Dawn polls it at every turn of the event loop, which would take a core from a
 * software device. So a wait of over a millisecond sleeps, each time for a fiftieth of its length.
 * @template T
 * @param {Promise<T>} promise
 */
export async function patiently(promise) {
  let isSettled = false;
  const settle = () => (isSettled = true);
  promise.then(settle, settle);
  const start = performance.now();
  for (await nextTurn(); !isSettled; await nextTurn()) {
    const waited = performance.now() - start;
    if (waited < 1) continue;
    if (process.ppid !== parent) followParent();
    Atomics.wait(neverNotified, 0, 0, Math.min(waited / 50, 5));
  }
  return promise;
}
