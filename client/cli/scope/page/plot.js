// The canvas: sets the scene from the feed and the controls, and has the chosen view draw it.
/** @import {Controls} from "./controls.js" */
/** @import {Feed} from "./feed.js" */
/** @import {Heat, Lane, Scene, Tick} from "./scene.js" */
/** @import {Signal} from "./signal.js" */
import { drawHeat, drawRaster, HEATS } from "./bands.js";
import { drawBars } from "./bars.js";
import { byId, setText } from "./dom.js";
import { showFlags, showLabels, showLegend, showTicksAcross, showTicksDown } from "./margins.js";
import { quantity, range, roundUp, short } from "./numbers.js";
import { drawMarks } from "./overlay.js";
import { drawPath } from "./path.js";
import { Survey } from "./survey.js";
import { Theme } from "./theme.js";
import { drawTraces } from "./traces.js";

const DRAW = { traces: drawTraces, raster: drawRaster, heat: drawHeat, path: drawPath, bars: drawBars };
const SURVEY_MILLISECONDS = 250;
const FEWEST_SAMPLES_FOR_SWING = 8;

/**
 * The stretch of time in sight, and its ticks.
 * @param {Feed} feed
 * @param {Controls} controls
 * @param {number} width
 */
function timeAxis({ history, signal }, controls, width) {
  const sweep = signal?.sweep;
  const span = sweep ? sweep.step * Math.max(1, sweep.labels.length - 1) : controls.span;
  const end = history.written ? history.end : 0;
  // Moving by whole pixels keeps each row in its column, or the picture would shimmer.
  const column = span / width;
  const to = sweep ? sweep.start + span : Math.floor((end - controls.back) / column) * column;
  const right = sweep ? to : -controls.back;
  const step = roundUp(span / 10);
  const first = Math.ceil((right - span) / step - 1e-6);
  /** @type {Tick[]} */
  const ticks = range(Math.floor(right / step + 1e-6) - first + 1).map((index) => {
    const time = (first + index) * step;
    return { position: 1 - (right - time) / span, text: time || sweep ? quantity(time, "s") : "now" };
  });
  return {
    from: to - span,
    to,
    ticks,
    columnOf: (/** @type {number} */ time) => width - (to - time) / column,
  };
}

/**
 * The mean of a fast signal is near 0 whatever happens in it, so its swing is shown instead.
 * @param {Feed} feed
 * @param {Survey} survey
 * @returns {Heat}
 */
function chooseHeat({ signal, plan }, survey) {
  if (signal?.frequency) return survey.least >= 0 ? HEATS.decibels : HEATS.value;
  return plan && plan.samples >= FEWEST_SAMPLES_FOR_SWING && survey.least < 0 ? HEATS.swing : HEATS.value;
}

export class Plot {
  canvas = /** @type {HTMLCanvasElement} */ (byId("canvas"));
  #context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d", { alpha: false }));
  #image = new ImageData(1, 1);
  #theme = new Theme();
  #survey = new Survey();
  #surveyedAt = 0;
  #surveyed = new WeakSet();
  /** @type {Lane[]} */
  #lanes = [];
  #heat = HEATS.value;

  /** Has the next drawing look at the theme, the scales and the channels again. */
  refresh() {
    this.#theme = new Theme();
    this.#surveyedAt = 0;
  }

  /**
   * @param {Feed | undefined} feed
   * @param {Controls} controls
   */
  draw(feed, controls) {
    const { canvas } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((size) =>
      Math.max(1, Math.round(size * devicePixelRatio)),
    );
    if (width !== this.#image.width || height !== this.#image.height) {
      [canvas.width, canvas.height] = [width, height];
      this.#image = new ImageData(width, height);
    }
    this.#context.font = `${12 * devicePixelRatio}px ${this.#theme.font}`;
    this.#context.textBaseline = "middle";
    if (feed?.signal && controls.shown.length) this.#drawSignal(feed, feed.signal, controls);
    else this.#clear();
  }

  #clear() {
    this.#context.fillStyle = this.#theme.colour("plot");
    this.#context.fillRect(0, 0, this.canvas.width, this.canvas.height);
    showTicksDown([]);
    showTicksAcross([]);
    showLegend(undefined);
    showFlags({});
    for (const id of ["layout", "readout"]) setText(byId(id), "");
  }

  /** @type {(feed: Feed, signal: Signal, controls: Controls) => void} */
  #drawSignal(feed, signal, controls) {
    const { history } = feed;
    const { width, height } = this.#image;
    const axis = timeAxis(feed, controls, width);
    const slots = history.between(axis.from, axis.to);
    const isDue = performance.now() > this.#surveyedAt + SURVEY_MILLISECONDS || !this.#surveyed.has(history);
    if (isDue || signal.sweep || slots.length < 64) this.#look(feed, signal, controls, slots);
    const starts = Float64Array.from(slots, (slot) => axis.columnOf(history.times[slot]));
    /** @type {Scene} */
    const scene = {
      context: this.#context,
      image: this.#image,
      pixels: new Int32Array(this.#image.data.buffer),
      width,
      height,
      ratio: devicePixelRatio,
      theme: this.#theme,
      gain: controls.gain,
      heat: this.#heat,
      history,
      survey: this.#survey,
      slots,
      starts,
      lanes: this.#lanes,
      ends: Float64Array.from(slots, (slot) => axis.columnOf(history.times[slot] + history.durations[slot])),
      gridColumns: axis.ticks
        .map((tick) => Math.round(tick.position * width))
        .filter((x) => x > 0 && x < width),
    };
    const { legend, across, down } = DRAW[controls.view](scene);
    if (!across && !signal.sweep) drawMarks(scene, feed.marks.all, axis.columnOf);
    showLegend(legend);
    showTicksAcross(across ?? axis.ticks);
    if (down) showTicksDown(down);
    const clock = history.written && !signal.sweep ? `${(history.end - feed.shift).toFixed(1)} s` : "";
    setText(
      byId("readout"),
      controls.pointer && !across ? this.#readAt(scene, feed, controls.pointer) : clock,
    );
  }

  /**
   * Renews the scales, the lanes and their flags.
   * @type {(feed: Feed, signal: Signal, controls: Controls, slots: Int32Array) => void}
   */
  #look(feed, signal, { shown, view, found }, slots) {
    const { history } = feed;
    if (!this.#surveyed.has(history)) this.#survey = new Survey();
    this.#surveyed.add(history);
    this.#surveyedAt = performance.now();
    const survey = this.#survey;
    survey.measureSeries(history, slots, shown);
    this.#heat = chooseHeat(feed, survey);
    if (view === "heat") survey.measureHeat(history, slots, shown, this.#heat.of);

    // Silence is no fault in events, classes or a frequency. A channel without a label goes by its position.
    const mayBeFlat = signal.frequency || signal.layout.sparse || view === "raster" || view === "bars";
    const lacking = new Set(feed.uncalibrated.flatMap((stage) => stage.channels));
    const hasLabels = signal.channelDims.some((dim) => dim.labels[0] !== `${dim.name}0`);
    const flags = signal.series.map((label, series) => {
      const fault = survey.faults[series];
      if (fault === "non-finite") return fault;
      if (!signal.frequency && lacking.has(hasLabels ? label : String(series))) return "uncalibrated";
      return mayBeFlat ? undefined : fault;
    });
    const hasColours = view !== "heat";
    this.#lanes = (signal.frequency ? [...shown].reverse() : shown).map((series) => {
      const flag = flags[series];
      const plain = hasColours ? this.#theme.seriesColour(series, flags.length) : this.#theme.colour("muted");
      return { series, flag, label: signal.series[series], colour: flag ? this.#theme.colour(flag) : plain };
    });
    if (view !== "path") showLabels(this.#lanes, this.canvas.clientHeight);

    const named = (/** @type {string} */ flag) => signal.series.filter((_, series) => flags[series] === flag);
    const modelless = feed.uncalibrated.filter((each) => !each.channels.length).map((each) => each.stage);
    showFlags({
      flat: named("flat"),
      "non-finite": named("non-finite"),
      uncalibrated: [...modelless, ...named("uncalibrated")],
    });
    const averaged = found.length === 1 ? signal.channels[found[0]] : `median of ${found.length} channels`;
    const note = signal.frequency ? averaged : view === "heat" ? this.#heat.title : "";
    setText(byId("layout"), [feed.stage, signal.layout.text, note].filter(Boolean).join("  ·  "));
  }

  /**
   * The channel, the time and the value under the pointer.
   * @type {(scene: Scene, feed: Feed, pointer: {x: number, y: number}) => string}
   */
  #readAt({ lanes, slots, starts, history, width }, feed, { x, y }) {
    const lane = lanes[Math.floor(y * lanes.length)];
    const slot = slots[starts.filter((start) => start <= x * width).length - 1];
    if (!lane || slot === undefined) return "";
    const [low, high] = history.pairsOf(lane.series).subarray(2 * slot);
    const value = low < high ? `${short(low, 4)} to ${short(high, 4)}` : low > high ? "" : short(low, 6);
    return `${lane.label}  ·  ${(history.times[slot] - feed.shift).toFixed(3)} s  ·  ${value}`;
  }
}
