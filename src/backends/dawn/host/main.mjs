// What Node runs for the dawn back end. Its one argument is a JSON object of Settings.

import fs from 'node:fs';

import { Batch } from './batch.mjs';
import { Failure, Status, answer, die, receive, send } from './channel.mjs';
import { Dawn, messageOf } from './dawn.mjs';
import { Objects } from './objects.mjs';

/**
 * @typedef {object} Settings
 * @property {string} package
 * @property {string} [adapter] Without one, it only says which there are.
 * @property {string[]} on
 * @property {string[]} off
 * @property {string[]} doubtful Toggles that may be misspelt.
 * @property {boolean} hasDefaultLimits
 *
 * @typedef {(numbers: number[], payload: Buffer<ArrayBuffer>) => Promise<void> | void} Handler
 */

/** In the order of Request in ../host.hpp. @param {GPUDevice} device @returns {Handler[]} */
function handlersFor(device) {
  const batch = new Batch(device);
  const objects = new Objects(device, batch.scalars);
  /** @param {Uint8Array | void} bytes */
  const done = (bytes) => answer(Status.done, bytes ?? undefined);

  /** @type {Record<string, Handler>} */
  const handlers = {
    allocate: ([id, size]) => objects.allocate(id, size, GPUBufferUsage.STORAGE).then(done),
    async makeUniform([id], contents) {
      await objects.allocate(id, contents.length, GPUBufferUsage.UNIFORM);
      device.queue.writeBuffer(objects.buffer(id), 0, new Uint8Array(contents));
      done();
    },
    compile([id, entryBytes, ...slots], text) {
      const entry = text.toString('utf8', 0, entryBytes);
      return objects.compile(id, text.toString('utf8', entryBytes), entry, slots).then(done);
    },
    bind: ([id, index, ...ranges]) => objects.bind(objects.kernel(id), index, ranges).then(done),
    read: ([id, offset, size]) => batch.read(objects.buffer(id), offset, size, done),
    wait: () => batch.wait().then(done),
    stopClock: () => batch.stopClock(done),

    release: ([id]) => objects.release(id),
    write: ([id, offset], words) => batch.write(objects.buffer(id), offset, words),
    clear: ([id, offset, size]) => batch.encoder().clearBuffer(objects.buffer(id), offset, size),
    copy([to, toOffset, from, fromOffset, size]) {
      const [target, source] = [objects.buffer(to), objects.buffer(from)];
      batch.encoder().copyBufferToBuffer(source, fromOffset, target, toOffset, size);
    },
    launch: ([id, binding, ...groups], scalars) =>
      batch.launch(objects.kernel(id), binding, groups, scalars),
    submit: () => batch.submit(),
    startClock: () => batch.startClock(),
  };
  return Object.values(handlers);
}

/** @param {Handler[]} handlers */
async function serve(handlers) {
  for (;;) {
    const { request, numbers, payload } = receive();
    try {
      const pending = handlers[request](numbers, payload);
      if (pending) await pending;
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      answer(error.status, Buffer.from(error.message));
    }
  }
}

/** @type {Settings} */
const settings = JSON.parse(process.argv[2]);
/** Held for as long as its device is. @type {Dawn} */
let dawn;

/** Gives the greeting, and the handlers if it opens a device. */
async function start() {
  dawn = new Dawn(settings.package);
  const unknownToggle = dawn.findUnknown(settings.doubtful);
  if (unknownToggle !== undefined) return { greeting: { unknownToggle } };
  if (settings.adapter === undefined) return { greeting: await dawn.survey() };
  const { device, about } = await dawn.open(settings.adapter, settings);
  return { greeting: about, handlers: handlersFor(device) };
}

const { greeting, handlers } = await start().catch((error) => ({
  greeting: { error: messageOf(error).split('\n')[0] },
  handlers: undefined,
}));
fs.ftruncateSync(2); // or Dawn's chatter would be taken for this process's last words
send(Buffer.from(`${JSON.stringify(greeting)}\n`));
if (handlers) await serve(handlers).catch((error) => fs.writeSync(2, messageOf(error)));
die();
