// The recent past of a signal, in a ring that is allocated once.
/** @import {Plan} from "./plan.js" */
/** @import {Dimension} from "./link.js" */
import { clamp } from "./numbers.js";

const MOST_VALUES = 4 << 20;

/**
 * A row holds the least and the greatest value of each series in a stretch of time. Both are NaN if either was
 * not finite. A series that the row did not bring has its least above its greatest.
 */
export class History {
  /**
   * @param {number} width the number of series
   * @param {number} [capacity] in rows
   */
  constructor(width, capacity = clamp(Math.floor(MOST_VALUES / 2 / width), 16, 16384)) {
    this.width = width;
    this.capacity = capacity;
    this.times = new Float64Array(capacity);
    this.durations = new Float64Array(capacity);
    /** Series after series, each with a pair for every slot. */
    this.extremes = new Float64Array(2 * width * capacity);
    this.written = 0;
    /** When the last row ends. */
    this.end = Number.NEGATIVE_INFINITY;
  }

  /**
   * Takes the slot of the oldest row for a new one, which has no values yet.
   * @param {number} time
   * @param {number} duration
   */
  #begin(time, duration) {
    const slot = this.written++ % this.capacity;
    this.times[slot] = time;
    this.durations[slot] = duration;
    this.end = time + duration;
    for (let at = 2 * slot; at < this.extremes.length; at += 2 * this.capacity) {
      this.extremes[at] = Number.POSITIVE_INFINITY;
      this.extremes[at + 1] = Number.NEGATIVE_INFINITY;
    }
    return slot;
  }

  /** @type {(slot: number, series: number, low: number, high: number) => void} */
  #put(slot, series, low, high) {
    const at = 2 * (series * this.capacity + slot);
    const areFinite = Number.isFinite(low) && Number.isFinite(high);
    this.extremes[at] = areFinite ? low : Number.NaN;
    this.extremes[at + 1] = areFinite ? high : Number.NaN;
  }

  /**
   * @param {number} time
   * @param {Float64Array} values
   * @param {Plan} plan
   */
  append(time, values, { series, hasExtremes, duration }) {
    const slot = this.#begin(time, duration);
    const step = hasExtremes ? 2 : 1;
    for (let i = 0; i < series.length; i++)
      this.#put(slot, series[i], values[step * i], values[step * i + step - 1]);
  }

  /**
   * Replaces everything with one window or epoch.
   * @param {Float64Array} values
   * @param {Plan} plan
   * @param {Dimension} sweep its time axis
   * @param {number} stride from one time to the next among the values
   */
  replace(values, { series }, sweep, stride) {
    const length = sweep.labels.length;
    this.written = 0;
    for (let row = 0; row < length; row++) {
      const slot = this.#begin(sweep.start + row * sweep.step, sweep.step);
      for (let i = 0; i < series.length; i++) {
        const value = values[(Math.floor(i / stride) * length + row) * stride + (i % stride)];
        this.#put(slot, series[i], value, value);
      }
    }
  }

  /**
   * The slots of the rows in a stretch of time, oldest first, with one more at each end.
   * @param {number} from
   * @param {number} to
   */
  between(from, to) {
    const oldest = Math.max(0, this.written - this.capacity);
    let last = this.written - 1;
    while (last > oldest && this.times[(last - 1) % this.capacity] > to) last--;
    let first = Math.max(last, 0);
    while (first > oldest && this.times[first % this.capacity] > from) first--;
    const slots = new Int32Array(last + 1 - first);
    for (let i = 0; i < slots.length; i++) slots[i] = (first + i) % this.capacity;
    return slots;
  }

  /** @param {number} series */
  pairsOf(series) {
    return this.extremes.subarray(2 * series * this.capacity, 2 * (series + 1) * this.capacity);
  }

  /**
   * Midway between a row's extremes, or NaN.
   * @param {number} series
   * @param {number} slot
   */
  value(series, slot) {
    const at = 2 * (series * this.capacity + slot);
    return this.extremes[at] / 2 + this.extremes[at + 1] / 2;
  }
}
