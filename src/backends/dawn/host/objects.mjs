// The buffers and kernels of a device, by the numbers that isotach gives them.

import { Failure, Status, patiently } from './channel.mjs';

/**
 * @typedef {{group: number, binding: number, buffer: GPUBufferBindingLayout}} Entry
 * @typedef {object} Kernel
 * @property {GPUComputePipeline} pipeline
 * @property {GPUBindGroupLayout[]} layouts
 * @property {Entry[]} entries
 * @property {boolean} hasScalars
 * @property {GPUBindGroup[][]} bindings One for each set of buffers that it was bound to.
 */

/** In the order of BindingType in ../pipeline.cpp. @type {GPUBufferBindingLayout[]} */
const bindingTypes = [
  { type: 'read-only-storage' },
  { type: 'storage' },
  { type: 'uniform' },
  { type: 'uniform', hasDynamicOffset: true },
];

/** @type {GPUErrorFilter[]} */
const errorFilters = ['validation', 'internal', 'out-of-memory'];

/** @param {number[]} numbers */
const inThrees = (numbers) =>
  Array.from({ length: numbers.length / 3 }, (_, i) => numbers.slice(3 * i, 3 * i + 3));

/**
 * Records one launch, whose scalars lie at `scalarsAt` in their buffer.
 * @param {GPUComputePassEncoder} pass @param {Kernel} kernel @param {GPUBindGroup[]} binding
 * @param {number} scalarsAt @param {number[]} groups
 */
export function dispatch(pass, kernel, binding, scalarsAt, [x, y, z]) {
  pass.setPipeline(kernel.pipeline);
  binding.forEach((group, i) => pass.setBindGroup(i, group, kernel.hasScalars ? [scalarsAt] : []));
  pass.dispatchWorkgroups(x, y, z);
}

export class Objects {
  /** @type {GPUDevice} */ #device;
  /** @type {GPUBufferBinding} */ #scalars;
  /** @type {Map<number, GPUBuffer>} */ #buffers = new Map();
  /** @type {Map<number, Kernel>} */ #kernels = new Map();

  /** @param {GPUDevice} device @param {GPUBufferBinding} scalars */
  constructor(device, scalars) {
    this.#device = device;
    this.#scalars = scalars;
  }

  /** @param {number} id */
  buffer(id) {
    return /** @type {GPUBuffer} */ (this.#buffers.get(id));
  }

  /** @param {number} id */
  kernel(id) {
    return /** @type {Kernel} */ (this.#kernels.get(id));
  }

  /**
   * What `make` returns, unless Dawn objects to it.
   * @template T
   * @param {() => T} make
   */
  async #checked(make) {
    for (const filter of errorFilters) this.#device.pushErrorScope(filter);
    const made = make();
    const scopes = errorFilters.map(() => this.#device.popErrorScope());
    const error = (await patiently(Promise.all(scopes))).find(Boolean);
    if (!error) return made;
    const status = error instanceof GPUOutOfMemoryError ? Status.outOfMemory : Status.refused;
    throw new Failure(status, error.message);
  }

  /** @param {number} id @param {number} size @param {number} usage */
  async allocate(id, size, usage) {
    usage |= GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
    this.#buffers.set(id, await this.#checked(() => this.#device.createBuffer({ size, usage })));
  }

  /** @param {number} id */
  async release(id) {
    const buffer = this.#buffers.get(id);
    this.#buffers.delete(id);
    this.#kernels.delete(id);
    if (!buffer) return;
    buffer.destroy();
    // Its memory comes back only once the queue has moved on. A lost device is reported by a wait.
    await patiently(this.#device.queue.onSubmittedWorkDone()).catch(() => {});
  }

  /**
   * @param {number} id @param {string} code @param {string} entryPoint
   * @param {number[]} slots The group, binding and type of each.
   */
  async compile(id, code, entryPoint, slots) {
    const device = this.#device;
    const module = await this.#checked(() => device.createShaderModule({ code }));
    const entries = inThrees(slots).map(([group, binding, type]) => ({
      group,
      binding,
      visibility: GPUShaderStage.COMPUTE,
      buffer: bindingTypes[type],
    }));
    const kernel = await this.#checked(() => {
      const length = Math.max(0, ...entries.map(({ group }) => group + 1));
      const layouts = Array.from({ length }, (_, i) =>
        device.createBindGroupLayout({ entries: entries.filter(({ group }) => group === i) }),
      );
      const layout = device.createPipelineLayout({ bindGroupLayouts: layouts });
      const pipeline = device.createComputePipeline({ layout, compute: { module, entryPoint } });
      const hasScalars = entries.some(({ buffer }) => buffer.hasDynamicOffset);
      return { pipeline, layouts, entries, hasScalars, bindings: [] };
    });
    this.#kernels.set(id, kernel);
  }

  /**
   * @param {Kernel} kernel @param {number} index Its place among the kernel's bindings.
   * @param {number[]} ranges The buffer, offset and size for each entry but the scalars.
   */
  async bind(kernel, index, ranges) {
    /** @type {GPUBufferBinding[]} */
    const resources = inThrees(ranges).map(([id, offset, size]) => ({
      buffer: this.buffer(id),
      offset,
      size,
    }));
    resources.push(this.#scalars);
    const entries = kernel.entries.map((entry, i) => ({ ...entry, resource: resources[i] }));

    kernel.bindings[index] = await this.#checked(() => {
      const binding = kernel.layouts.map((layout, i) =>
        this.#device.createBindGroup({ layout, entries: entries.filter((e) => e.group === i) }),
      );
      // Dawn compares buffers with the kernel's types only in a launch, where a mismatch would
      // spoil the whole batch. So one is recorded alone, and thrown away.
      const rehearsal = this.#device.createCommandEncoder();
      const pass = rehearsal.beginComputePass();
      dispatch(pass, kernel, binding, 0, [1, 1, 1]);
      pass.end();
      rehearsal.finish();
      return binding;
    });
  }
}
