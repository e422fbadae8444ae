// Follows one stage: keeps the subscriptions that it needs, and turns what they bring into history and marks.
/** @import {Happening, Layout, Report, Tap, Uncalibrated} from "./link.js" */
/** @import {Marks} from "./marks.js" */
/** @import {Plan} from "./plan.js" */
/** @import {Signal} from "./signal.js" */
import { History } from "./history.js";
import { wording } from "./marks.js";
import { makePlan, wholePlan } from "./plan.js";
import { describe } from "./signal.js";

/** @typedef {{tap: Tap, plan?: Plan, lastTime?: number, hasCaughtUp?: boolean, hasLayout?: boolean}} Source */

const JITTER_SECONDS = 0.2;

let lastTapId = 0;

/** @type {(stage: string, gives: Tap["gives"], pipeline?: string) => Tap} */
const newTap = (stage, gives, pipeline = "") => ({ id: ++lastTapId, stage, gives, pipeline });

export class Feed {
  /** @type {Signal | undefined} */
  signal;
  history = new History(1);
  /** @type {Uncalibrated[]} */
  uncalibrated = [];
  /** Why the server refuses the subscription, if it does. */
  refusal = "";
  /** While it is set, rows are passed over and the history stands still. */
  isPaused = false;
  /** What to add to the session's time to get the plot's. It grows when the session's clock goes back. */
  shift = 0;
  /** @type {Source | undefined} */
  #source;
  /** @type {Source | undefined} the one before, whose last rows come with the next report */
  #retired;
  /** @type {Tap | undefined} asks for the layout, which a reduced signal does not show whole */
  #probe;
  #triggerTaps;
  #gaps = { position: Number.NEGATIVE_INFINITY, largest: 0 };

  /**
   * @param {string} stage
   * @param {boolean} hasRate if so it may be fast, and is not asked for until its layout is known
   * @param {string[]} triggerStages the stages that make triggers
   * @param {Marks} marks
   */
  constructor(stage, hasRate, triggerStages, marks) {
    this.stage = stage;
    this.marks = marks;
    this.#triggerTaps = triggerStages.map((name) => newTap(name, "triggers"));
    if (hasRate) this.#askForLayout();
    else this.#source = { tap: newTap(stage, "signal") };
  }

  get plan() {
    return this.#source?.plan;
  }

  taps() {
    return [this.#source?.tap, this.#probe, ...this.#triggerTaps].filter((tap) => tap !== undefined);
  }

  /**
   * Subscribes anew if what is in sight needs another pipeline.
   * @param {number[]} channels
   * @param {number} span
   */
  want(channels, span) {
    if (!this.signal) return;
    const plan = makePlan(this.signal, channels, span, this.history.capacity);
    if (this.#source?.tap.pipeline !== plan.pipeline) {
      this.#retired = this.#source;
      this.#source = { tap: newTap(this.stage, "signal", plan.pipeline) };
    }
    this.#source.plan = plan;
  }

  /** @param {Report} report */
  take({ happenings, numbers }) {
    let next = 0;
    for (const happening of happenings) {
      const source = [this.#source, this.#retired].find((each) => each?.tap.id === happening.tap);
      if (happening.kind === "rows") {
        for (let row = 0; row < happening.count; row++, next += 1 + happening.width)
          if (source)
            this.#takeRow(source, numbers[next], numbers.subarray(next + 1, next + 1 + happening.width));
      } else if (happening.kind === "layout") {
        this.#takeLayout(source, happening.tap, happening.layout);
      } else if (source || this.taps().some((tap) => tap.id === happening.tap)) {
        this.#takeNews(happening);
      }
    }
  }

  #askForLayout() {
    this.#probe ??= newTap(this.stage, "layout");
  }

  /**
   * @param {Source | undefined} source
   * @param {number} tapId
   * @param {Layout} layout
   */
  #takeLayout(source, tapId, layout) {
    if (tapId === this.#probe?.id) {
      this.#probe = undefined;
      this.#adopt(layout);
    } else if (source?.tap.pipeline === "") {
      const signal = this.#adopt(layout);
      source.plan = signal.frequency && signal.channelDims.length ? undefined : wholePlan(signal);
    } else if (source) {
      // Labels out of sight may have changed unseen, so a new selection of channels asks too.
      if (source.hasLayout || source.tap.pipeline.startsWith("slicer")) this.#askForLayout();
      source.hasLayout = true;
    }
  }

  /**
   * The history is kept if only labels change.
   * @param {Layout} layout
   */
  #adopt(layout) {
    const old = this.signal;
    if (old && JSON.stringify(old.layout) === JSON.stringify(layout)) return old;
    const signal = describe(layout);
    if (old?.layout.text !== layout.text) {
      this.history = new History(signal.series.length, signal.sweep?.labels.length);
      for (const source of [this.#source, this.#retired]) if (source) source.plan = undefined;
    }
    this.signal = signal;
    return signal;
  }

  /**
   * @param {Source} source
   * @param {number} time
   * @param {Float64Array} values
   */
  #takeRow(source, time, values) {
    const { plan } = source;
    const { history, signal } = this;
    if (!plan || !signal || this.isPaused || !Number.isFinite(time)) return;
    const { sweep, layout } = signal;
    const perSeries = sweep ? sweep.labels.length : plan.hasExtremes ? 2 : 1;
    if (values.length !== plan.series.length * perSeries) return;
    this.refusal = "";
    if (sweep) {
      const inner = layout.dims.slice(layout.dims.indexOf(sweep) + 1);
      const width = inner.reduce((product, dim) => product * dim.labels.length, 1);
      history.replace(values, plan, sweep, Math.min(width, plan.series.length));
      return;
    }
    // A new subscription may repeat a little of the one before. Any other step back is the session's clock.
    const overlap = history.end - (time + this.shift);
    const wentBack = source.lastTime === undefined ? overlap > 1 + plan.duration : time <= source.lastTime;
    source.lastTime = time;
    if (wentBack && overlap > 0) this.shift += overlap;
    source.hasCaughtUp ||= wentBack || overlap <= plan.duration / 2;
    if (source.hasCaughtUp) history.append(time + this.shift, values, plan);
  }

  /** @param {Happening} happening */
  #takeNews(happening) {
    const { kind, time } = happening;
    if (kind === "uncalibrated") this.uncalibrated = happening.stages;
    if (kind === "refused") this.refusal = happening.message;
    if (["start", "stalled", "reset", "remap", "refused"].includes(kind) && this.#source?.tap.pipeline)
      this.#askForLayout();
    const words = wording(happening);
    if (!words) return;
    // Only a trigger can lie in the past. For the others, an earlier time means that the clock went back.
    const earliest = kind === "trigger" && time !== null ? Number.NEGATIVE_INFINITY : this.history.end;
    const position = Math.max(earliest, time === null ? earliest : time + this.shift);
    if (kind === "gap" && this.#isJitter(position, Math.abs(happening.seconds))) return;
    this.marks.add({ kind: words[0], sentence: words[1], time, position });
  }

  /**
   * Whether a gap follows closely on others of about its size. A clock that jitters makes one with every chunk.
   * @param {number} position
   * @param {number} size
   */
  #isJitter(position, size) {
    const largest = position - this.#gaps.position < JITTER_SECONDS ? this.#gaps.largest : 0;
    this.#gaps = { position, largest: Math.max(largest, size) };
    return size <= 4 * largest;
  }
}
