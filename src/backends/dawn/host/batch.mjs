// Gathers launches into one compute pass, and waits for the device.

import { Failure, Status, patiently } from './channel.mjs';
import { dispatch } from './objects.mjs';

const mostLaunches = 512;
const blockBytes = 256; // binding_alignment
const scalarBytes = 128; // most_scalar_bytes
const readbackBytes = (8 << 20) + 4; // most_transfer_bytes, and a word for an unaligned start
const submitsPerMarker = 4;

export class Batch {
  /** @type {GPUDevice} */ #device;
  /** @type {GPUBuffer} */ #readback;
  /** @type {{querySet: GPUQuerySet, resolved: GPUBuffer} | undefined} */ #clock;
  /** @type {GPUCommandEncoder | undefined} */ #encoder;
  /** @type {GPUComputePassEncoder | undefined} */ #pass;
  /** @type {Promise<unknown>} */ #marker = Promise.resolve();
  /** @type {string | undefined} */ #fault;
  /** @type {string | undefined} */ #loss;
  #blocks = new Uint8Array(mostLaunches * blockBytes);
  #launches = 0;
  #submits = 0;

  /** @param {GPUDevice} device */
  constructor(device) {
    const { COPY_DST, MAP_READ, UNIFORM } = GPUBufferUsage;
    this.#device = device;
    this.#readback = device.createBuffer({ size: readbackBytes, usage: MAP_READ | COPY_DST });
    const buffer = device.createBuffer({ size: this.#blocks.length, usage: UNIFORM | COPY_DST });
    /** Where our own kernels find their scalars, each launch at an offset of its own. */
    this.scalars = { buffer, size: scalarBytes };
    device.addEventListener('uncapturederror', (event) => {
      event.preventDefault();
      this.#fault ??= event.error.message;
    });
    device.lost.then(({ message }) => (this.#loss = `the device was lost: ${message}`));
  }

  /** The open encoder, outside any pass. */
  encoder() {
    this.#pass?.end();
    this.#pass = undefined;
    return (this.#encoder ??= this.#device.createCommandEncoder());
  }

  /**
   * @param {import('./objects.mjs').Kernel} kernel @param {number} binding
   * @param {number[]} groups @param {Uint8Array} scalars
   */
  launch(kernel, binding, groups, scalars) {
    const scalarsAt = this.#launches++ * blockBytes;
    this.#blocks.set(scalars, scalarsAt);
    this.#pass ??= this.encoder().beginComputePass();
    dispatch(this.#pass, kernel, kernel.bindings[binding], scalarsAt, groups);
    return this.#launches === mostLaunches ? this.submit() : undefined;
  }

  #submitNow() {
    const { queue } = this.#device;
    // A queue's write lands after earlier submissions and before this one, so one buffer serves all.
    if (this.#launches !== 0)
      queue.writeBuffer(this.scalars.buffer, 0, this.#blocks, 0, this.#launches * blockBytes);
    queue.submit(this.#encoder ? [this.encoder().finish()] : []);
    this.#encoder = undefined;
    this.#launches = 0;
  }

  /** Dawn would queue without bound, so this stays only a few submissions ahead of the device. */
  async submit() {
    this.#submitNow();
    if (++this.#submits % submitsPerMarker !== 0) return;
    const earlier = this.#marker;
    this.#marker = this.#device.queue.onSubmittedWorkDone().catch(() => {}); // `lost` will say why
    await patiently(earlier);
  }

  /** @param {GPUBuffer} to @param {number} offset @param {Uint8Array<ArrayBuffer>} words */
  write(to, offset, words) {
    if (this.#encoder) this.#submitNow();
    this.#device.queue.writeBuffer(to, offset, words.buffer, words.byteOffset, words.length);
    return this.submit();
  }

  /** Awaits `promise`, and throws if any work has failed. @param {Promise<unknown>} promise */
  async #complete(promise) {
    const refusal = await patiently(promise).then(() => undefined, String);
    const fault = this.#loss ?? this.#fault ?? refusal;
    this.#fault = undefined;
    this.#submits = 0;
    if (fault !== undefined) throw new Failure(Status.broken, fault);
  }

  wait() {
    if (this.#encoder) this.#submitNow();
    return this.#complete(this.#device.queue.onSubmittedWorkDone());
  }

  /**
   * @param {GPUBuffer} from @param {number} offset @param {number} size
   * @param {(bytes: Uint8Array) => void} use
   */
  async read(from, offset, size, use) {
    const skew = offset % 4;
    const padded = Math.ceil((skew + size) / 4) * 4;
    this.encoder().copyBufferToBuffer(from, offset - skew, this.#readback, 0, padded);
    this.#submitNow();
    try {
      await this.#complete(this.#readback.mapAsync(GPUMapMode.READ, 0, padded));
      use(new Uint8Array(this.#readback.getMappedRange(0, padded), skew, size));
    } finally {
      this.#readback.unmap();
    }
  }

  #timestamps() {
    const usage = GPUBufferUsage.QUERY_RESOLVE | GPUBufferUsage.COPY_SRC;
    return (this.#clock ??= {
      querySet: this.#device.createQuerySet({ type: 'timestamp', count: 2 }),
      resolved: this.#device.createBuffer({ size: 16, usage }),
    });
  }

  /** Only a pass can write a timestamp: the first pass as it begins, and an empty last one. */
  startClock() {
    if (this.#encoder) this.#submitNow();
    const timestampWrites = { querySet: this.#timestamps().querySet, beginningOfPassWriteIndex: 0 };
    this.#pass = this.encoder().beginComputePass({ timestampWrites });
  }

  /** @param {(bytes: Uint8Array) => void} use Takes both readings, in nanoseconds. */
  stopClock(use) {
    const { querySet, resolved } = this.#timestamps();
    const timestampWrites = { querySet, endOfPassWriteIndex: 1 };
    this.#pass = this.encoder().beginComputePass({ timestampWrites });
    this.encoder().resolveQuerySet(querySet, 0, 2, resolved, 0);
    return this.read(resolved, 0, 16, use);
  }
}
