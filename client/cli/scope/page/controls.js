// What the user has chosen, and the buttons, keys and gestures that change it.
/** @import {Signal, View} from "./signal.js" */
import { byId, setText } from "./dom.js";
import { clamp, quantity, range, short } from "./numbers.js";
import { bestView, find, possibleViews, VIEWS } from "./signal.js";

const SPANS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 60, 120, 300];
const GAINS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 0.7, 1, 1.5, 2, 5, 10, 20, 50, 100];
const USUAL_LANES = {
  traces: 32,
  bars: 32,
  path: 2,
  raster: Number.POSITIVE_INFINITY,
  heat: Number.POSITIVE_INFINITY,
};

/** @type {(steps: number[], value: number, by: number) => number} */
const stepped = (steps, value, by) => steps[clamp(steps.indexOf(value) + by, 0, steps.length - 1)];

export class Controls {
  /** @type {View} */
  view = "traces";
  span = 5;
  gain = 1;
  isPaused = false;
  /** How many seconds the plot's right edge lies before the last row. */
  back = 0;
  /** @type {number[]} the channels that the search finds */
  found = [];
  /** @type {number[]} the series in sight */
  shown = [];
  /** @type {{x: number, y: number} | undefined} as shares of the plot */
  pointer;
  /** @type {Signal | undefined} */
  #signal;
  /** @type {View | undefined} */
  #chosenView;
  /** @type {Partial<Record<View, number>>} */
  #chosenLanes = {};
  #firstLane = 0;
  #search = /** @type {HTMLInputElement} */ (byId("search"));
  #page;

  /** @param {{onChange: () => void, onPoint: () => void, stepStage: (by: number) => void}} page */
  constructor(page) {
    this.#page = page;
    this.#bindActions();
    this.#bindPointer(byId("canvas"));
    this.#search.oninput = () => this.#act(() => (this.#firstLane = 0));
    this.#apply();
  }

  /** Starts over for another stage. The time span and the search stay. */
  forgetStage() {
    [this.#chosenView, this.#chosenLanes, this.#firstLane] = [undefined, {}, 0];
    [this.gain, this.isPaused, this.back] = [1, false, 0];
    this.setSignal(undefined);
  }

  /** @param {Signal | undefined} signal */
  setSignal(signal) {
    if (signal && signal === this.#signal) return;
    this.#signal = signal;
    this.#act(() => {});
  }

  /** @param {() => unknown} action */
  #act(action) {
    action();
    this.#apply();
    this.#page.onChange();
  }

  /** Works out what is in sight, and shows the choices on the toolbar. */
  #apply() {
    const signal = this.#signal;
    const views = signal ? possibleViews(signal) : [];
    if (signal) this.view = views.find((view) => view === this.#chosenView) ?? bestView(signal);
    this.found = signal ? find(signal.channels, this.#search.value) : [];
    const series = signal?.frequency && this.found.length ? range(signal.series.length) : this.found;
    const count = Math.min(series.length, this.#chosenLanes[this.view] ?? USUAL_LANES[this.view]);
    this.#firstLane = clamp(this.#firstLane, 0, series.length - count);
    this.shown = series.slice(this.#firstLane, this.#firstLane + count);
    if (!this.isPaused) this.back = 0;

    for (const view of VIEWS) {
      byId(view).ariaPressed = String(views.includes(view) && view === this.view);
      byId(view).toggleAttribute("disabled", !views.includes(view));
    }
    byId("pause").ariaPressed = String(this.isPaused);
    setText(byId("span"), quantity(this.span, "s"));
    setText(byId("gain"), `×${short(this.gain)}`);
    setText(byId("lanes"), count < series.length ? `${count} of ${series.length}` : String(count));
  }

  #bindActions() {
    const root = document.documentElement;
    const keys = /** @type {HTMLDialogElement} */ (byId("keys"));
    /** @param {number} factor */
    const scaleLanes = (factor) => {
      if (this.view !== "path")
        this.#chosenLanes[this.view] = Math.max(1, 2 ** Math.round(Math.log2(factor * this.shown.length)));
    };
    /** @type {[key: string, button: string, action: () => unknown][]} */
    const actions = [
      [" ", "pause", () => (this.isPaused = !this.isPaused)],
      ["ArrowLeft", "zoom-in", () => (this.span = stepped(SPANS, this.span, -1))],
      ["ArrowRight", "zoom-out", () => (this.span = stepped(SPANS, this.span, 1))],
      ["ArrowDown", "gain-down", () => (this.gain = stepped(GAINS, this.gain, -1))],
      ["ArrowUp", "gain-up", () => (this.gain = stepped(GAINS, this.gain, 1))],
      ["[", "fewer", () => scaleLanes(0.5)],
      ["]", "more", () => scaleLanes(2)],
      ["PageUp", "", () => (this.#firstLane -= this.shown.length)],
      ["PageDown", "", () => (this.#firstLane += this.shown.length)],
      ["/", "", () => this.#search.focus()],
      ["Escape", "", () => this.#clearSearch()],
      ["n", "", () => this.#page.stepStage(1)],
      ["p", "", () => this.#page.stepStage(-1)],
      ["t", "theme", () => (root.dataset.theme = root.dataset.theme === "dark" ? "light" : "dark")],
      ["?", "help", () => keys.showModal()],
    ];
    for (const [index, view] of VIEWS.entries())
      actions.push([String(index + 1), view, () => (this.#chosenView = view)]);
    for (const [, button, action] of actions) if (button) byId(button).onclick = () => this.#act(action);
    keys.onclick = () => keys.close();
    document.onkeydown = (event) => {
      const isTyping = event.target === this.#search && event.key !== "Escape";
      if (isTyping && event.key === "Enter") this.#search.blur();
      const action = actions.find(([key]) => key.toLowerCase() === event.key.toLowerCase())?.[2];
      const isShortcut =
        (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
      if (!action || isTyping || isShortcut || keys.open) return;
      event.preventDefault();
      this.#act(action);
    };
  }

  #clearSearch() {
    this.#search.value = "";
    this.#search.blur();
  }

  /** @param {HTMLElement} canvas */
  #bindPointer(canvas) {
    canvas.onpointermove = (event) => {
      this.pointer = { x: event.offsetX / canvas.clientWidth, y: event.offsetY / canvas.clientHeight };
      if (event.buttons && this.isPaused)
        this.back = Math.max(0, this.back + (this.span * event.movementX) / canvas.clientWidth);
      this.#page.onPoint();
    };
    canvas.onpointerleave = () => {
      this.pointer = undefined;
      this.#page.onPoint();
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.#act(() => (this.#firstLane += Math.sign(event.deltaY) * Math.ceil(this.shown.length / 8)));
    };
  }
}
