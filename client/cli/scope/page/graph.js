// Draws the pipeline as boxes from left to right, each with its time and its rate.
/** @import {Session, Stage} from "./link.js" */
import { byId, element, fill, setText } from "./dom.js";
import { quantity } from "./numbers.js";

/**
 * A box is an input, or one of the signals that a stage writes.
 * @typedef {object} Box
 * @property {string} name by which to subscribe to it
 * @property {string} signal
 * @property {Stage} [stage]
 * @property {number} rate 0 if it is unknown
 * @property {Box[]} sources
 * @property {number} column
 * @property {number} row
 */

const BOX = { width: 176, height: 38 };
const PITCH = { across: 208, down: 45 };
const MARGIN = { left: 12, top: 8 };

/**
 * Each box goes to the right of its sources, in the first free row from that of the first.
 * @param {Session} session
 */
export function arrange(session) {
  const rate = session.inputs.length === 1 ? session.rate : 0;
  /** @type {Box[]} */
  const boxes = session.inputs.map((name, row) => ({
    name,
    signal: name,
    rate,
    sources: [],
    column: 0,
    row,
  }));
  for (const stage of session.stages) {
    const sources = boxes.filter((box) => stage.inputs.includes(box.signal));
    const column = 1 + Math.max(0, ...sources.map((box) => box.column));
    stage.outputs.forEach((signal, port) => {
      let row = sources[0]?.row ?? 0;
      while (boxes.some((box) => box.row === row && box.column >= column)) row++;
      boxes.push({
        name: port ? signal : stage.name,
        signal,
        stage,
        rate: port ? 0 : stage.rate,
        sources,
        column,
        row,
      });
    });
  }
  return boxes;
}

/** @param {Box} box */
const cornerOf = (box) => [MARGIN.left + box.column * PITCH.across, MARGIN.top + box.row * PITCH.down];

/** @param {Box[]} boxes */
function makeWires(boxes) {
  const [svg, path] = ["svg", "path"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  const bend = PITCH.across - BOX.width;
  const wires = boxes.flatMap((box) =>
    box.sources.map((source) => {
      const [[left, top], [x, y]] = [cornerOf(source), cornerOf(box)];
      const curve = `c${bend / 2} 0 ${bend / 2} ${y - top} ${bend} ${y - top}`;
      // A long wire takes the lower of its two rows, where fewer boxes are in its way.
      const route = y > top ? `${curve}H${x}` : `H${x - bend}${curve}`;
      return `M${left + BOX.width} ${top + BOX.height / 2}${route}m-5 -3.5l5 3.5l-5 3.5`;
    }),
  );
  path.setAttribute("d", wires.join(""));
  svg.setAttribute("width", `${Math.max(...boxes.map((box) => cornerOf(box)[0])) + BOX.width + MARGIN.left}`);
  svg.setAttribute(
    "height",
    `${Math.max(...boxes.map((box) => cornerOf(box)[1])) + BOX.height + MARGIN.top}`,
  );
  svg.append(path);
  return svg;
}

/**
 * @param {Box} box
 * @param {(name: string) => void} choose
 */
function makeButton(box, choose) {
  const [left, top, width, height] = [...cornerOf(box), BOX.width, BOX.height].map((size) => `${size}px`);
  const button = element("button", "", { left, top, width, height });
  button.append(element("span", box.name), element("small"));
  button.title = box.stage?.processor ?? "an input";
  button.dataset.stage = box.name;
  button.onclick = () => choose(box.name);
  return button;
}

/** @param {Box} box */
function figuresOf({ stage, rate }) {
  const time = stage && (stage.bypass ? "bypassed" : quantity(stage.seconds, "s"));
  const size = rate > 0 && `${quantity(rate, "Hz")}${stage?.width ? ` × ${stage.width}` : ""}`;
  return [time, size].filter(Boolean).join("  ·  ") || "input";
}

/**
 * The line under a stage is its share of the pipeline's time, and a green edge marks an output.
 * @param {Session} session
 * @param {string} chosen
 * @param {(name: string) => void} choose
 */
export function showGraph(session, chosen, choose) {
  const graph = byId("graph");
  const boxes = arrange(session);
  const shape = boxes.map((box) => [box.name, box.stage?.processor, box.stage?.inputs]);
  fill(graph, shape, () => [makeWires(boxes), ...boxes.map((box) => makeButton(box, choose))]);
  const total = session.stages.reduce((sum, stage) => sum + stage.seconds, 0);
  graph.querySelectorAll("button").forEach((button, index) => {
    const { name, signal, stage } = boxes[index];
    setText(button.children[1], figuresOf(boxes[index]));
    button.style.setProperty("--share", `${(100 * (stage?.seconds ?? 0)) / (total || 1)}%`);
    button.ariaPressed = String(name === chosen);
    button.classList.toggle("input", !stage);
    button.classList.toggle("output", session.outputs.includes(signal));
    button.classList.toggle("bypassed", stage?.bypass ?? false);
  });
}
