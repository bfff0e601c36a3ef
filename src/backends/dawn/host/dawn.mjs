// Loads Dawn, finds its adapters, and opens one.

import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';

/** What a kernel with fragments enables. The first is Dawn's own. */
const matrixFeatures = /** @type {GPUFeatureName[]} */ ([
  'chromium-experimental-subgroup-matrix',
  'shader-f16',
  'subgroup-size-control',
  'subgroups',
]);

/** @type {GPUFeatureName[]} */
const wantedFeatures = ['timestamp-query', ...matrixFeatures];

const wantedLimits = /** @type {const} */ ([
  'maxBindGroups',
  'maxBufferSize',
  'maxComputeInvocationsPerWorkgroup',
  'maxComputeWorkgroupSizeX',
  'maxComputeWorkgroupSizeY',
  'maxComputeWorkgroupSizeZ',
  'maxComputeWorkgroupStorageSize',
  'maxComputeWorkgroupsPerDimension',
  'maxStorageBufferBindingSize',
  'maxStorageBuffersPerShaderStage',
  'maxUniformBufferBindingSize',
  'maxUniformBuffersPerShaderStage',
]);

/** @param {GPUSupportedLimits} limits */
const pickLimits = (limits) => Object.fromEntries(wantedLimits.map((name) => [name, limits[name]]));

/**
 * The largest product of f16 with f32 sums that a subgroup does at once, if there is one.
 * @typedef {{componentType: string, resultComponentType: string, M: number, N: number, K: number}} Product
 * @param {GPUAdapterInfo & {subgroupMatrixConfigs?: Product[]}} info
 * @param {GPUDevice} device
 */
function matrixUnits(info, device) {
  if (!matrixFeatures.every((feature) => device.features.has(feature))) return undefined;
  return [...(info.subgroupMatrixConfigs ?? [])]
    .filter((one) => one.componentType === 'f16' && one.resultComponentType === 'f32')
    .map(({ M, N, K }) => ({ m: M, n: N, k: K, subgroupSize: info.subgroupMaxSize }))
    .sort((x, y) => y.m - x.m || y.n - x.n || y.k - x.k)[0];
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

export class Dawn {
  /** @type {string} */ #file;
  /** @type {(flags: string[]) => GPU} */ #create;
  /** A device dies if its instance is collected. @type {GPU[]} */ #instances = [];

  /** @param {string} place The package's folder, or its dawn.node. */
  constructor(place) {
    const arch = process.platform === 'darwin' ? 'universal' : process.arch;
    const packaged = path.resolve(place, 'dist', `${process.platform}-${arch}`, 'dawn.node');
    this.#file = fs.statSync(place).isDirectory() ? packaged : path.resolve(place);
    if (!this.#file.endsWith('.node') || !fs.existsSync(this.#file))
      throw new Error(`'${place}' is neither the package webgpu nor its dawn.node`);
    const { create, globals } = createRequire(import.meta.url)(this.#file);
    Object.assign(globalThis, globals);
    this.#create = create;
  }

  #version() {
    const manifest = path.resolve(this.#file, '../../../package.json');
    const about = fs.existsSync(manifest) ? JSON.parse(fs.readFileSync(manifest, 'utf8')) : {};
    return about.name === 'webgpu' ? `npm webgpu ${about.version}` : 'unknown version';
  }

  /** Gives the first adapter whose name holds `name`. @param {string} name @param {string[]} flags */
  async #requestAdapter(name, flags = []) {
    const instance = this.#create(['backend=vulkan', `adapter=${name}`, ...flags]);
    this.#instances.push(instance);
    const adapter = await instance.requestAdapter();
    if (adapter === null) throw new Error('Dawn found no adapter');
    return adapter;
  }

  /** WebGPU cannot list adapters, but Dawn names them all when it refuses a request. */
  async survey() {
    const refusal = await this.#requestAdapter('(none)').then(() => '', messageOf);
    const adapters = [];
    for (const [, name] of refusal.matchAll(/backend: 'vulkan', name: '(.*)'$/gm)) {
      const { info } = await this.#requestAdapter(name);
      const software = info.isFallbackAdapter || info.architecture === 'software';
      adapters.push({ name, driver: info.description, software });
    }
    return { compiler: `Dawn (${this.#version()}), Node ${process.versions.node}`, adapters };
  }

  /**
   * Dawn passes over a toggle that it does not know, and lists them nowhere but in its file.
   * @param {string[]} toggles
   */
  findUnknown(toggles) {
    if (toggles.length === 0) return undefined;
    const code = fs.readFileSync(this.#file);
    return toggles.find((name) => !code.includes(`${name}\0`));
  }

  /**
   * @param {string} name
   * @param {{on: string[], off: string[], hasDefaultLimits: boolean}} options
   */
  async open(name, { on, off, hasDefaultLimits }) {
    const flags = [`enable-dawn-features=${on.join()}`, `disable-dawn-features=${off.join()}`];
    const adapter = await this.#requestAdapter(name, flags);
    const everything = {
      requiredFeatures: wantedFeatures.filter((feature) => adapter.features.has(feature)),
      requiredLimits: pickLimits(adapter.limits),
    };
    const device = await adapter.requestDevice(hasDefaultLimits ? {} : everything);
    const about = {
      ...pickLimits(device.limits),
      vendor: adapter.info.vendor,
      subgroups: device.features.has('subgroups'),
      matrices: matrixUnits(adapter.info, device),
      timestamps: device.features.has('timestamp-query'),
    };
    return { device, about };
  }
}
