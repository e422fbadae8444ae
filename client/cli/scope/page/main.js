// Joins the parts of the page, and says how the session and the server are doing.
/** @import {Report, Session} from "./link.js" */
import { Controls } from "./controls.js";
import { byId, setText } from "./dom.js";
import { Feed } from "./feed.js";
import { arrange, showGraph } from "./graph.js";
import { connect } from "./link.js";
import { Marks } from "./marks.js";
import { short } from "./numbers.js";
import { Plot } from "./plot.js";

const TRIGGER_MAKERS = ["find_triggers", "decide"];
const MOST_TRIGGER_STAGES = 2;
const IDLE_SECONDS = 2;

const marks = new Marks();
const plot = new Plot();
const controls = new Controls({ onChange, onPoint: redraw, stepStage });

/** @type {Session | undefined} the last one seen, which stays on show after it has ended */
let session;
let isPresent = false;
/** @type {Feed | undefined} */
let feed;
let isDrawingDue = false;

function redraw() {
  if (isDrawingDue) return;
  isDrawingDue = true;
  requestAnimationFrame(() => {
    isDrawingDue = false;
    plot.draw(feed, controls);
    marks.list();
  });
}

function onChange() {
  if (feed) feed.isPaused = controls.isPaused;
  plot.refresh();
  redraw();
}

/**
 * Shows a stage, or the first input if the session has none of that name. The address remembers it.
 * @param {string} name
 */
function choose(name) {
  if (!session) return;
  const boxes = arrange(session);
  const box = boxes.find((each) => each.name === name) ?? boxes[0];
  const makers = session.stages.filter((stage) => TRIGGER_MAKERS.includes(stage.processor));
  const others = makers.map((stage) => stage.name).filter((other) => other !== box.name);
  marks.all = [];
  feed = new Feed(box.name, box.rate > 0, others.slice(0, MOST_TRIGGER_STAGES), marks);
  history.replaceState(null, "", `#${box.name}`);
  controls.forgetStage();
  showGraph(session, box.name, choose);
}

/** @param {number} by */
function stepStage(by) {
  const names = session ? arrange(session).map((box) => box.name) : [];
  choose(names.at((names.indexOf(feed?.stage ?? "") + by) % names.length) ?? "");
}

/** @param {Session} latest */
function takeSession(latest) {
  const stagesOf = (/** @type {Session} */ each) => String(arrange(each).map((box) => box.name));
  const isOther = !session || stagesOf(session) !== stagesOf(latest);
  session = latest;
  if (isOther) choose(location.hash.slice(1));
  showGraph(latest, feed?.stage ?? "", choose);
  setText(
    byId("load"),
    `${short(latest.chunkRate)} chunks a second  ·  ${short(100 * latest.load, 2)}% of a core`,
  );
}

/** @type {(state: string, word: string, sentence?: string) => void} */
function showState(state, word, sentence = "") {
  byId("state").dataset.state = state;
  setText(byId("state"), word);
  setText(byId("banner"), sentence);
  byId("banner").hidden = !sentence;
  if (state === "lost" || state === "absent") setText(byId("load"), "");
}

/** Why the plot of a session that is running is empty, if it is. */
function emptiness() {
  if (!feed) return "";
  if (feed.refusal) return `The server cannot show ${feed.stage}: ${feed.refusal}`;
  if (feed.uncalibrated.some(({ stage }) => stage === feed?.stage) && !feed.history.written)
    return `${feed.stage} is not calibrated yet.`;
  if (!feed.signal) return `No samples from ${feed.stage} yet. Any triggers are listed below.`;
  return controls.found.length ? "" : "No channel matches the search.";
}

/** @param {Report} report */
function onReport(report) {
  const { name, lost } = report;
  if (report.session !== undefined) isPresent = report.session !== null;
  if (report.session) takeSession(report.session);
  feed?.take(report);
  if (feed?.signal) controls.setSignal(feed.signal);
  if (report.happenings.length || report.session) redraw();

  setText(byId("name"), name);
  setText(/** @type {Element} */ (document.querySelector("title")), `${name} · axdsp scope`);
  if (lost) showState("lost", "Server lost", `The server is lost: ${lost}. Trying again.`);
  else if (!session) showState("absent", "Waiting", `Waiting for a session called ${name}.`);
  else if (!isPresent)
    showState("absent", "Ended", `The session has ended. Waiting for the next one called ${name}.`);
  else if (session.idle > IDLE_SECONDS) showState("idle", "Idle", emptiness());
  else showState("live", "Live", emptiness());
}

function taps() {
  feed?.want(feed.signal?.frequency ? controls.found : controls.shown, controls.span);
  return feed?.taps() ?? [];
}

function onClose() {
  showState(
    "lost",
    "Disconnected",
    "axdsp watch has stopped. When it is run again, it prints a new address.",
  );
}

new ResizeObserver(onChange).observe(plot.canvas);
connect({ taps, onReport, onClose });
