// Draws the CFG of a listing. Its nth node is the block that starts at the nth label.

const SMALLEST_SCALE = 0.7;
const LONGEST_NAME = 14;
const BRANCH_HELP = {
  uniform: "Ends in a uniform branch: the whole wave goes one way.",
  divergent: "Ends in a divergent branch: lanes may disagree, and the wave then runs both ways.",
  unknown: "Ends in a branch. Its uniformity is not known until variables have left memory.",
};

function shape(parent, tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return parent.appendChild(made);
}

function blocksOf(rows) {
  const blocks = [];
  rows.forEach((row, index) => {
    if (row.change === "removed") return;
    if (row.kind === LABEL) {
      blocks.push({ name: row.text.slice(0, -1), index, size: 0, places: new Set(), line: 0 });
    } else if (row.kind === INSTRUCTION) {
      const block = blocks.at(-1);
      block.size++;
      block.places.add(row.place);
      block.line = row.line || block.line;
    }
  });
  return blocks;
}

class Graph {
  constructor(box, onHover, onPick) {
    Object.assign(this, { box, onHover, onPick, blocks: [], layouts: new Map(), marked: [] });
    this.svg = shape(box, "svg", { role: "img" });
    box.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => {
      this.fit();
      this.centre(this.focus);
    }).observe(box);
  }

  /** Shows the block that holds the listing's cursor. */
  show(nodes, listing) {
    if (!this.layouts.has(nodes)) this.layouts.set(nodes, layOut(nodes.map(([successors]) => successors)));
    Object.assign(this, { nodes, listing, layout: this.layouts.get(nodes), blocks: blocksOf(listing.rows) });
    this.svg.setAttribute("aria-label", `The control flow graph, of ${counted(nodes.length, "block")}`);
    select("#graph .legend .unknown").hidden = !nodes.some(([, branch]) => branch === "unknown");
    this.fit();
    this.centre(Math.max(this.blocks.findLastIndex((block) => block.index <= listing.cursor), 0));
  }

  fit() {
    const { width, height } = this.layout;
    this.scale = Math.min(Math.max(this.box.clientWidth / width, SMALLEST_SCALE), 1);
    this.svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
    this.svg.setAttribute("width", Math.floor(width * this.scale));
    this.svg.setAttribute("height", Math.floor(height * this.scale));
  }

  centre(number) {
    const { x, y } = this.layout.boxes[(this.focus = number)];
    this.box.scrollTo(x * this.scale - this.box.clientWidth / 2, y * this.scale - this.box.clientHeight / 3);
    this.draw();
  }

  reveal(place) {
    const number = this.blocks.findIndex((block) => block.places.has(place));
    if (number >= 0) this.centre(number);
  }

  /** Only what is in view, since text in SVG is slow to lay out. */
  draw() {
    const { svg, box, scale, nodes, layout } = this;
    const span = (start, length) => [start / scale - NODE.width, (start + length) / scale + NODE.width];
    const [top, bottom] = span(box.scrollTop, box.clientHeight);
    const [left, right] = span(box.scrollLeft, box.clientWidth);
    svg.replaceChildren();
    for (const edge of layout.edges) {
      const [from, to, branch] = [layout.boxes[edge.from], layout.boxes[edge.to], nodes[edge.from][1]];
      if (Math.max(from.y, to.y) < top || Math.min(from.y, to.y) > bottom) continue;
      const stops = [from, ...edge.way, to];
      if (stops.every(({ x }) => x < left) || stops.every(({ x }) => x > right)) continue;
      const path = edge.back ? wayBack(from, edge.way, to) : wayDown(from, edge.way, to);
      const tip = edge.back ? sideOf(to, edge.way.at(-1)) : to.x;
      shape(svg, "path", { class: `edge ${branch}`, d: path });
      shape(svg, "path", { class: `arrow ${branch}`, d: `M${tip} ${to.y} l-3.5 -6 h7 z` });
    }
    layout.boxes.forEach((spot, number) => {
      const isInView = spot.y >= top && spot.y <= bottom && spot.x >= left && spot.x <= right;
      this.blocks[number].group = isInView ? this.drawBlock(this.blocks[number], spot, nodes[number][1]) : null;
    });
    this.mark(...this.marked);
  }

  drawBlock(block, { x, y }, branch) {
    const name = block.name.length > LONGEST_NAME ? `…${block.name.slice(1 - LONGEST_NAME)}` : block.name;
    const facts = `${block.size} instr.${block.line ? ` · line ${block.line}` : ""}`;
    const group = shape(this.svg, "g", { class: `node ${branch}`, transform: `translate(${x} ${y})` });
    shape(group, "rect", { x: -NODE.width / 2, rx: 6, ...NODE });
    shape(group, "text", { class: "name", y: 14 }, name);
    shape(group, "text", { y: 27 }, facts);
    const help = `${counted(block.size, "instruction")}. ${BRANCH_HELP[branch] ?? ""}`;
    group.addEventListener("mouseenter", () => this.onHover(block.name, help));
    group.addEventListener("click", () => this.onPick(this.listing, block.index));
    return group;
  }

  mark(hovered, pinned) {
    this.marked = [hovered, pinned];
    for (const { group, places } of this.blocks) {
      group?.classList.toggle("linked", hovered !== NOWHERE && places.has(hovered));
      group?.classList.toggle("pinned", pinned !== NOWHERE && places.has(pinned));
    }
  }
}

const bottomOf = (item) => item.y + NODE.height;
const sideOf = (box, lane) => box.x + Math.sign(lane.x - box.x) * NODE.width * 0.35;

function bend(x0, y0, x1, y1) {
  const middle = (y0 + y1) / 2;
  return ` C${x0} ${middle} ${x1} ${middle} ${x1} ${y1}`;
}

function wayDown(from, way, to) {
  let [path, last] = [`M${from.x} ${bottomOf(from)}`, from];
  for (const lane of way) {
    path += `${bend(last.x, bottomOf(last), lane.x, lane.y)} V${bottomOf(lane)}`;
    last = lane;
  }
  return path + bend(last.x, bottomOf(last), to.x, to.y - 5);
}

/** Out of the bottom of the latch, up beside the loop, and into the top of the header. */
function wayBack(from, way, to) {
  const [start, end, turn] = [sideOf(from, way[0]), sideOf(to, way.at(-1)), GAP.y * 0.6];
  const low = bottomOf(from);
  let path = `M${start} ${low} C${start} ${low + turn} ${way[0].x} ${low + turn} ${way[0].x} ${low}`;
  way.forEach((lane, index) => {
    if (index) path += bend(way[index - 1].x, way[index - 1].y, lane.x, bottomOf(lane));
    path += ` V${lane.y}`;
  });
  const high = to.y - turn - 4;
  return `${path} C${way.at(-1).x} ${high} ${end} ${high} ${end} ${to.y - 5}`;
}
