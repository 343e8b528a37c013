// A listing of any length. Only the rows in view exist in the document.
// The user's text enters the page through textContent alone.

const ROW_HEIGHT = 18;
const SPARE_ROWS = 8;
const NOWHERE = -1; // The place of a row that has no source line.
const INSTRUCTION = 0;
const LABEL = 1;

const select = (selector) => document.querySelector(selector);
const hueOf = (row) => (row.place * 137.5) % 360;
const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

function element(tag, className = "", text = "") {
  const made = document.createElement(tag);
  made.className = className;
  made.textContent = text;
  return made;
}

const TOKEN = /[%$@][\w.]+|\b[vs]\[\d+:\d+\]|-?\b\d[\w.]*(?:[+-]\d+)?|[A-Za-z_.][\w.]*/g;
const TOKEN_STYLES = [
  [/^(%|[vs](\d+$|\[)|vcc|exec|m0$|(R\d+|PV)\.|PS$)/, "value"],
  [/^(s_(wait|delay|nop|clause)|(fast|nnan|ninf|nsz|contract|reassoc|recip|fewulp|approx|nuw|nsw)$)/, "quiet"],
  [/^(s_(buffer_)?load|buffer_|tbuffer_|global_|flat_|scratch_|image_|ds_|load$|store$|atomic$)/, "memory"],
  [/^(VFETCH|SAMPLE|GATHER|LD$|LDS_|MEM_|READ_|EXPORT)/, "memory"],
  [/^(ALU|TEX$|VTX|JUMP|ELSE|POP|PUSH|LOOP_)/, "scalar"],
  [/^(?!KC\d|CB\d)[A-Z]{2}[A-Z\d_]+$/, "vector"],
  [/^s_/, "scalar"],
  [/^v_/, "vector"],
  [/^-?\d/, "number"],
  [/^(function|variable|goto)$/, "keyword"],
  [/^[@$]/, "function"],
];

/** Pairs of a style and a piece of text, for a line of IR or machine code. */
function tokenize(text) {
  const tokens = [];
  let end = 0;
  for (const match of text.matchAll(TOKEN)) {
    const before = text.slice(end, match.index);
    const isOp = match.index === 0 || before.endsWith("= ");
    const style = TOKEN_STYLES.find(([pattern]) => pattern.test(match[0]))?.[1];
    tokens.push(["", before], [style ?? (isOp ? "op" : ""), match[0]]);
    end = match.index + match[0].length;
  }
  return [...tokens, ["", text.slice(end)]];
}

/** A row has `kind`, `text`, `place` and `line`, and may have `tokens`, `live`, `change`, `varies`. */
class Listing {
  constructor(box, marksOf, elementOf = rowElement) {
    this.elementOf = elementOf;
    this.box = box;
    this.marksOf = marksOf;
    this.rows = [];
    this.cursor = -1;
    this.first = 0;
    this.sheet = box.appendChild(element("div", "sheet"));
    this.window = this.sheet.appendChild(element("div", "window"));
    box.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(box);
  }

  show(rows) {
    const widest = rows.reduce((most, row) => Math.max(most, row.text.length), 0);
    this.rows = rows;
    this.cursor = -1;
    this.sheet.style.height = `${rows.length * ROW_HEIGHT + 8}px`;
    this.sheet.style.width = `calc(${widest}ch + 84px)`;
    this.draw();
  }

  draw() {
    const top = Math.floor(this.box.scrollTop / ROW_HEIGHT);
    const end = top + Math.ceil(this.box.clientHeight / ROW_HEIGHT) + SPARE_ROWS;
    this.first = Math.max(top - SPARE_ROWS, 0);
    this.window.style.top = `${this.first * ROW_HEIGHT}px`;
    this.window.replaceChildren(...this.rows.slice(this.first, end).map(this.elementOf));
    this.mark();
  }

  mark() {
    [...this.window.children].forEach((made, offset) => {
      const row = this.rows[this.first + offset];
      made.className = [
        "row",
        row.change ?? "",
        row.varies ? "varies" : "",
        row.kind === LABEL ? "label" : "",
        row.place === NOWHERE ? "" : "has-place",
        this.first + offset === this.cursor ? "cursor" : "",
        this.marksOf(row),
      ].join(" ");
    });
  }

  /** Calls `handler` with the row under the pointer, its index and the event. */
  on(type, handler) {
    this.window.addEventListener(type, (event) => {
      const offset = [...this.window.children].indexOf(event.target.closest(".row"));
      if (offset >= 0) handler(this.rows[this.first + offset], this.first + offset, event);
    });
  }

  reveal(index) {
    const above = index * ROW_HEIGHT - this.box.scrollTop;
    this.cursor = index;
    if (above < 0 || above > this.box.clientHeight - 3 * ROW_HEIGHT) {
      this.box.scrollTop = index * ROW_HEIGHT - this.box.clientHeight / 4;
    }
    this.draw();
  }

  /** Goes to the next run of rows that pass `test`, wrapping round at the end. */
  revealNext(test, fromTop = false) {
    const startsRun = (row, index) => test(row) && !(index && test(this.rows[index - 1]));
    const after = fromTop ? -1 : this.cursor;
    let index = this.rows.findIndex((row, at) => at > after && startsRun(row, at));
    if (index < 0) index = this.rows.findIndex(test);
    if (index >= 0) this.reveal(index);
    else this.cursor = -1;
  }
}

function rowElement(row) {
  const made = element("div");
  const text = element("span", "text");
  const indented = !row.tokens && row.text.startsWith("  ");
  const plain = row.kind === LABEL ? [["", row.text]] : null;
  if (indented) text.append(row.text.match(/^ +/)[0].slice(1));
  for (const [style, piece] of row.tokens ?? plain ?? tokenize(row.text.trimStart())) {
    text.append(style ? element("span", `t-${style}`, piece) : piece);
  }
  made.style.setProperty("--hue", hueOf(row));
  made.append(element("span", "line", row.line || ""));
  if (row.live !== undefined) made.append(element("span", "live", row.live));
  made.append(element("span", "mark"), text);
  return made;
}
