// The live registers at each instruction of the final code, against the steps of occupancy.

const MARGIN = { left: 34, right: 74, top: 16, bottom: 20 };
const LABEL_HEIGHT = 11;

class PressurePlot {
  /** `steps` has pairs of the most VGPRs and the waves that they allow, rising in VGPRs. */
  constructor(box, rows, steps, onHover, onPick) {
    this.box = box;
    this.steps = steps;
    this.points = rows.flatMap((row, index) => (row.kind === INSTRUCTION ? [{ row, index }] : []));
    this.place = NOWHERE;
    const pointAt = (event) => {
      const share = (event.clientX - box.getBoundingClientRect().left - MARGIN.left) / this.width;
      const number = Math.floor(share * this.points.length);
      return this.points[Math.min(Math.max(number, 0), this.points.length - 1)];
    };
    box.addEventListener("mousemove", (event) => onHover(pointAt(event).row));
    box.addEventListener("click", (event) => onPick(pointAt(event).index));
    new ResizeObserver(() => this.draw()).observe(box);
  }

  x(number) {
    return MARGIN.left + (number * this.width) / this.points.length;
  }

  y(registers) {
    return MARGIN.top + this.height * (1 - registers / this.ceiling);
  }

  draw() {
    const { clientWidth: width, clientHeight: height } = this.box;
    const most = (field) => this.points.reduce((top, { row }) => Math.max(top, row[field]), 0);
    const peak = most("live");
    const nextStep = this.steps.find(([vgprs]) => vgprs >= peak)?.[0] ?? peak;
    this.ceiling = Math.max(nextStep, most("sgprs"), 1);
    this.width = width - MARGIN.left - MARGIN.right;
    this.height = height - MARGIN.top - MARGIN.bottom;
    this.box.replaceChildren();
    const svg = shape(this.box, "svg", { width, height, role: "img" });
    svg.setAttribute("aria-label", `Register pressure, which peaks at ${counted(peak, data.packets ? "GPR" : "VGPR")}`);
    this.band = shape(svg, "path", { class: "band" });
    this.drawAxes(svg);
    const vgprs = this.outline("live");
    shape(svg, "path", { class: "area vgprs", d: `${vgprs} V${this.y(0)} H${this.x(0)} z` });
    shape(svg, "path", { class: "sgprs", d: this.outline("sgprs") });
    shape(svg, "path", { class: "vgprs", d: vgprs });
    const at = this.x(this.points.findIndex(({ row }) => row.live === peak) + 0.5);
    shape(svg, "text", { class: "peak", x: at, y: this.y(peak) - 4, "text-anchor": "middle" }, `peak ${peak}`);
    this.cursor = shape(svg, "path", { class: "cursor" });
    this.mark(this.place);
  }

  drawAxes(svg) {
    const [left, right, count] = [this.x(0), this.x(this.points.length), this.points.length];
    const label = (x, y, anchor, text) => shape(svg, "text", { x, y: y + 3, "text-anchor": anchor }, text);
    shape(svg, "path", { class: "axis", d: `M${left} ${MARGIN.top} V${this.y(0)} H${right}` });
    label(left - 5, this.y(0), "end", 0);
    label(left, this.y(0) + 10, "start", "first instruction");
    label(right, this.y(0) + 10, "end", counted(count, "instruction"));
    let lastLabel = -Infinity;
    for (const [vgprs, waves] of this.steps.filter(([most]) => most <= this.ceiling).reverse()) {
      const y = this.y(vgprs);
      shape(svg, "path", { class: "step", d: `M${left} ${y} H${right}` });
      if (y - lastLabel < LABEL_HEIGHT) continue;
      label(left - 5, y, "end", vgprs);
      label(right + 6, y, "start", counted(waves, "wave"));
      lastLabel = y;
    }
  }

  outline(field) {
    const corners = this.points.flatMap(({ row }, number) =>
      number && row[field] !== this.points[number - 1].row[field]
        ? [` H${this.x(number).toFixed(1)} V${this.y(row[field]).toFixed(1)}`]
        : [],
    );
    return `M${this.x(0)} ${this.y(this.points[0].row[field])}${corners.join("")} H${this.x(this.points.length)}`;
  }

  /** Shades the instructions of a source line, and points at one of them. */
  mark(place, row = null) {
    this.place = place;
    if (!this.band) return;
    const width = Math.max(this.width / this.points.length, 1);
    const stripe = (number) => `M${this.x(number)} ${MARGIN.top} h${width} v${this.height} h${-width} z`;
    const stripes = this.points.flatMap((point, n) => (point.row.place === place ? [stripe(n)] : []));
    const at = this.points.findIndex((point) => point.row === row);
    this.band.setAttribute("d", place === NOWHERE ? "" : stripes.join(""));
    this.cursor.setAttribute("d", at < 0 ? "" : `M${this.x(at + 0.5)} ${MARGIN.top} v${this.height}`);
  }
}
